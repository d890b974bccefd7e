//! Paths in a tree for files that have only URLs.

use std::collections::BTreeMap;

use npamp_crypto::Digest;
use npamp_model::path::check_path;
use percent_encoding::percent_decode_str;
use url::Url;

/// Lays the files out as their hosts do, below the deepest folder that all of them share, so that
/// relative references resolve in the tree too.
pub(super) fn of<'a>(urls: impl Iterator<Item = &'a Url>) -> BTreeMap<&'a Url, String> {
    let all: BTreeMap<_, _> = urls.map(|url| (url, names(url))).collect();
    let first = all.values().next().cloned().unwrap_or_default();
    let shared_with_first = |names: &Vec<String>| {
        let folders = &names[..names.len().min(first.len()) - 1];
        folders.iter().zip(&first).take_while(|(name, other)| name == other).count()
    };
    let mut shared = all.values().map(shared_with_first).min().unwrap_or(0);
    if all.values().any(|names| check_path(&names[shared]).is_err()) {
        // That name is ours at the top of a tree.
        shared = shared.saturating_sub(1);
    }
    all.into_iter().map(|(url, names)| (url, names[shared..].join("/"))).collect()
}

/// The origin, each folder, and the file.
fn names(url: &Url) -> Vec<String> {
    let origin = url.origin().ascii_serialization().replace("://", "_").replace(':', "_");
    let mut names = vec![safe(&origin)];
    let mut segments = url.path().split('/').skip(1).peekable();
    while let Some(segment) = segments.next() {
        let name = percent_decode_str(segment).decode_utf8_lossy();
        names.push(match url.query() {
            Some(query) if segments.peek().is_none() => {
                disguised(&name, &format!("{name}?{query}"))
            }
            _ => safe(&name),
        });
    }
    names
}

fn safe(name: &str) -> String {
    if !name.contains('/') && check_path(&format!("folder/{name}")).is_ok() {
        return name.to_owned();
    }
    disguised(name, name)
}

/// A name that any file system takes, and that differs for each `identity`.
fn disguised(name: &str, identity: &str) -> String {
    let readable: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    let extension = ["json", "yaml", "yml"]
        .into_iter()
        .find(|extension| name.ends_with(&format!(".{extension}")));
    let digest = Digest::sha256(identity.as_bytes()).hex();
    format!(
        "{}-{readable}{}",
        &digest[..16],
        extension.map(|extension| format!(".{extension}")).unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(urls: &[&str]) -> Vec<String> {
        let urls: Vec<Url> = urls.iter().map(|url| url.parse().unwrap()).collect();
        let paths = of(urls.iter());
        urls.iter().map(|url| paths[url].clone()).collect()
    }

    #[test]
    fn relative_references_still_resolve_and_no_url_gives_an_unsafe_path() {
        assert_eq!(
            paths(&["https://h/.well-known/a.yaml", "https://h/.well-known/p/%7Bid%7D.yaml"]),
            ["a.yaml", "p/{id}.yaml"]
        );
        assert_eq!(paths(&["https://h/v1/a.yaml", "https://h/b.yaml"]), ["v1/a.yaml", "b.yaml"]);
        assert_eq!(
            paths(&["https://h/a.yaml", "https://i:8/a.yaml"]),
            ["https_h/a.yaml", "https_i_8/a.yaml"]
        );
        assert_eq!(
            paths(&["https://h/v1/a.yaml", "https://h/v1/npamp/b.yaml"]),
            ["v1/a.yaml", "v1/npamp/b.yaml"]
        );

        let mut odd = paths(&[
            "https://h/",
            "https://h/a?token",
            "https://h/a?other",
            "https://h/a",
            "https://h/..%2F..%2Fx",
            "https://h/.env",
            "https://h/k.pem",
            "https://h//%00",
        ]);
        assert!(
            odd.iter().all(|path| check_path(path).is_ok() && !path.contains("token")),
            "{odd:?}"
        );
        odd.sort();
        odd.dedup();
        assert_eq!(odd.len(), 8);
    }
}
