//! From a reference, as people write it, to a path in the folder.

use percent_encoding::percent_decode_str;

use crate::path::{PathFault, check_path, normalise};

/// Why a reference is never followed in a folder.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Unfollowed {
    #[error("it is a URL")]
    Remote,
    #[error(transparent)]
    Path(#[from] PathFault),
}

/// The paths that the reference `target` in the file `from` may mean, the likelier one first.
///
/// A reference is a URI, but some loaders take it for a path, and do not decode it.
pub fn reference_paths(from: &str, target: &str) -> Result<Vec<String>, Unfollowed> {
    checked_paths(from, target, |path| Ok(check_path(&path).map(|()| path)?))
}

/// As [`reference_paths`], with each as `check` gives it. There a path may start with `..`.
pub fn checked_paths<E: From<Unfollowed>>(
    from: &str,
    target: &str,
    check: impl Fn(String) -> Result<String, E>,
) -> Result<Vec<String>, E> {
    if is_remote(target) {
        return Err(Unfollowed::Remote.into());
    }
    let (uri_path, _query) = target.split_once('?').unwrap_or((target, ""));
    let decoded = percent_decode_str(uri_path)
        .decode_utf8()
        .map_err(|_| Unfollowed::Path(PathFault::Malformed))?;
    let mut paths = vec![check(normalise(from, &decoded))?];
    if decoded != target {
        paths.extend(check(normalise(from, target)).ok());
    }
    Ok(paths)
}

fn is_remote(target: &str) -> bool {
    target.starts_with("//") || has_scheme(target)
}

fn has_scheme(target: &str) -> bool {
    let Some((scheme, _)) = target.split_once(':') else { return false };
    scheme.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
}

/// One spelling of what an unfollowed reference names, whichever file it is in.
pub fn destination(from: &str, target: &str) -> String {
    if is_remote(target) {
        return target.to_owned();
    }
    normalise(from, &percent_decode_str(target).decode_utf8_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_stays_inside_the_folder_and_off_its_secrets() {
        use PathFault::*;
        let paths = |target| reference_paths("paths/a.yaml", target);
        for (target, expected) in [
            ("b.yaml", &["paths/b.yaml"][..]),
            ("./x/../b.yaml", &["paths/b.yaml"]),
            ("../{id} x.yaml", &["{id} x.yaml"]),
            ("%7Bid%7D.yaml", &["paths/{id}.yaml", "paths/%7Bid%7D.yaml"]),
            ("50%.yaml", &["paths/50%.yaml"]),
            #[cfg(not(windows))]
            ("./a:b.yaml", &["paths/a:b.yaml"]),
        ] {
            assert_eq!(paths(target).unwrap(), expected, "{target}");
        }
        for (target, fault) in [
            ("../../b.yaml", Leaves),
            ("%2e%2e/%2E%2E%2Fb.yaml", Leaves),
            ("/etc/passwd", Leaves),
            ("../.env", Hidden),
            ("../.git/config", Hidden),
            ("../signer.KEY.pem", Reserved),
            ("../npamp/index.json", Reserved),
            ("..\\b.yaml", Malformed),
            ("a%00b", Malformed),
            ("..", Malformed),
        ] {
            assert_eq!(paths(target), Err(fault.into()), "{target}");
        }
        for target in ["https://example.com/b.yaml", "//example.com/b", "file:///etc/passwd"] {
            assert_eq!(paths(target), Err(Unfollowed::Remote));
        }
    }
}
