//! What a URL names, and where a request may go.

use npamp_http::{has_credentials, is_loopback, shown};
use npamp_store::export::Index;
use percent_encoding::percent_decode_str;
use url::{Origin, Url};

use crate::Error;

/// The origins that a request, and each of its redirects, may reach.
#[derive(Clone)]
pub(crate) enum Reach {
    /// The user gave the URL, and it may have moved anywhere.
    Anywhere,
    /// A document gave it, and must not steer us to other hosts.
    Only(Vec<Origin>),
}

/// A place where an index may be.
#[derive(Debug, PartialEq)]
pub(crate) struct Candidate {
    pub(crate) index: Url,
    /// The name that its main document must have, if the URL is taken to name that.
    pub(crate) main: Option<String>,
}

/// A URL without a last `/` may name a folder or a document.
pub(crate) struct Candidates {
    pub(crate) likelier: Candidate,
    pub(crate) other: Option<Candidate>,
}

impl Reach {
    pub(crate) fn of<'a>(urls: impl IntoIterator<Item = &'a Url>) -> Self {
        Self::Only(urls.into_iter().map(Url::origin).collect())
    }

    pub(crate) fn check(&self, url: &Url) -> Result<(), Error> {
        match self {
            Self::Only(origins) if !origins.contains(&url.origin()) => Err(Error::ForeignOrigin {
                url: shown(url),
                origin: url.origin().ascii_serialization(),
            }),
            _ => Ok(()),
        }
    }
}

/// The places to look for an index.
pub(crate) fn candidates(url: &Url) -> Candidates {
    if is_index(url) {
        return Candidates { likelier: Candidate { index: url.clone(), main: None }, other: None };
    }
    let name = last_name(url);
    if name.is_empty() {
        let inside = Candidate { index: beside(url, Index::PATH), main: None };
        return Candidates { likelier: inside, other: None };
    }
    let mut folder = url.clone();
    folder.set_path(&format!("{}/", url.path()));
    let inside = Candidate { index: beside(&folder, Index::PATH), main: None };
    let is_like_a_document = is_structured(&name);
    let next_to = Candidate { index: beside(url, Index::PATH), main: Some(name) };
    if is_like_a_document {
        return Candidates { likelier: next_to, other: Some(inside) };
    }
    Candidates { likelier: inside, other: Some(next_to) }
}

/// The file at `path` in the folder of `url`. It keeps the query, which may be a token for the folder.
pub(crate) fn beside(url: &Url, path: &str) -> Url {
    let mut file = url.clone();
    file.set_fragment(None);
    if let Ok(mut segments) = file.path_segments_mut() {
        segments.pop().extend(path.split('/'));
    }
    file
}

/// Whether `url` is where an export's index belongs.
pub(crate) fn is_index(url: &Url) -> bool {
    url.path().strip_suffix(Index::PATH).is_some_and(|folder| folder.ends_with('/'))
}

/// The export's folder, for the URL of its index.
pub(crate) fn folder_of_index(index: &Url) -> Url {
    let mut folder = index.clone();
    folder.set_path(index.path().trim_end_matches(Index::PATH));
    folder
}

/// The last segment of the path, decoded.
pub(crate) fn last_name(url: &Url) -> String {
    let segment = url.path().rsplit('/').next().unwrap_or_default();
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}

pub(crate) fn is_structured(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    [".json", ".yaml", ".yml"].iter().any(|extension| name.ends_with(extension))
}

/// Refuses a URL that is not to be requested, whoever gave it.
pub(crate) fn check(url: &Url, has_policy: bool) -> Result<(), Error> {
    if has_credentials(url) || !matches!(url.scheme(), "https" | "http") {
        return Err(Error::Url { url: shown(url) });
    }
    if url.scheme() == "http" && !has_policy && !is_loopback(url) {
        return Err(Error::Unprotected { url: shown(url) });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn a_url_names_a_folder_or_the_document_in_one() {
        let places = |text| {
            let show =
                |found: Candidate| format!("{} {}", found.index, found.main.unwrap_or_default());
            let Candidates { likelier, other } = candidates(&url(text));
            [likelier].into_iter().chain(other).map(show).collect::<Vec<_>>()
        };
        assert_eq!(places("https://h"), ["https://h/npamp/index.json "]);
        assert_eq!(places("https://h/a/?t=1#x"), ["https://h/a/npamp/index.json?t=1 "]);
        assert_eq!(
            places("https://h/v1.2"),
            ["https://h/v1.2/npamp/index.json ", "https://h/npamp/index.json v1.2"]
        );
        assert_eq!(
            places("https://h/a/b%20c.YAML"),
            ["https://h/a/npamp/index.json b c.YAML", "https://h/a/b%20c.YAML/npamp/index.json "]
        );
        assert_eq!(
            beside(&url("https://h/a/"), "p/{id} ?#%41.yaml").path(),
            "/a/p/%7Bid%7D%20%3F%23%2541.yaml"
        );
    }

    #[test]
    fn http_needs_a_policy_or_loopback_and_no_url_has_credentials() {
        let passes = |text, has_policy| check(&url(text), has_policy).is_ok();
        for local in ["http://localhost:1/", "http://127.0.0.2/", "http://[::1]/"] {
            assert!(passes(local, false));
        }
        for remote in ["http://example.com/", "http://localhost.example.com/", "http://10.0.0.1/"] {
            assert!(!passes(remote, false) && passes(remote, true));
        }
        assert!(!passes("file:///a", true));
        let refused = check(&url("https://me:secret@h/a?secret"), true).unwrap_err();
        assert_eq!(refused, Error::Url { url: "https://h/a".into() });
    }
}
