//! The paths that a listing may hold. They come from strangers, and become names of files.

/// Why a path cannot be in a listing.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum PathFault {
    #[error("it leaves the folder")]
    Leaves,
    #[error("it names a hidden file")]
    Hidden,
    #[error("it has an empty name, a backslash or a control character")]
    Malformed,
    #[error(
        "it passes the limit of {MAX_PATH_LEN} octets, {MAX_NAME_LEN} in a name, or {MAX_DEPTH} folders"
    )]
    TooLong,
    #[error("it names a key, a proof or another file that npamp keeps for itself")]
    Reserved,
}

/// Checks one path, with `/` separators, on its own. No reference may lead to a hidden file.
pub fn check_path(path: &str) -> Result<(), PathFault> {
    check_listed_path(path)?;
    if is_hidden(path) { Err(PathFault::Hidden) } else { Ok(()) }
}

/// Whether any name in `path` starts with a dot.
pub fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.'))
}

/// Whether the file or folder `name` is git's or npamp's own, and so never a part of a tree.
pub fn is_housekeeping(name: &str) -> bool {
    let name = fold_case(name);
    // A `.gitattributes` would have git rewrite, filter or hide the files of a pin that holds it.
    name == ".git" || name == ".gitattributes" || name.starts_with(".npamp")
}

/// As [`check_path`], for a file of a folder that is taken whole, which may be hidden.
pub fn check_listed_path(path: &str) -> Result<(), PathFault> {
    if path.starts_with('/') {
        return Err(PathFault::Leaves);
    }
    if path.len() > MAX_PATH_LEN || path.matches('/').count() > MAX_DEPTH {
        return Err(PathFault::TooLong);
    }
    path.split('/').try_for_each(check_name)?;
    let folded = fold_case(path);
    let is_in_our_folder = folded.split('/').next() == Some(OUR_FOLDER);
    let is_ours = |name: &str| OUR_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    if is_in_our_folder || folded.split('/').any(is_ours) {
        return Err(PathFault::Reserved);
    }
    Ok(())
}

/// One spelling for all that differ only in case. Lowercase alone would keep `ſ` from `s`, and `ς` from `σ`.
pub(crate) fn fold_case(path: &str) -> String {
    path.to_lowercase().to_uppercase().to_lowercase()
}

fn check_name(name: &str) -> Result<(), PathFault> {
    if name == ".." {
        return Err(PathFault::Leaves);
    }
    if name.is_empty() || name.contains(|letter: char| letter == '\\' || letter.is_control()) {
        return Err(PathFault::Malformed);
    }
    if name == "." || is_housekeeping(name) {
        return Err(PathFault::Hidden);
    }
    if name.len() > MAX_NAME_LEN {
        return Err(PathFault::TooLong);
    }
    Ok(())
}

const OUR_FOLDER: &str = "npamp";
const OUR_SUFFIXES: [&str; 9] = [
    ".pem",
    ".key",
    ".sig",
    ".proof",
    ".release.json",
    ".binding.json",
    ".revocation.json",
    ".tree.json",
    ".sigstore.json",
];
const MAX_PATH_LEN: usize = 1024;
const MAX_NAME_LEN: usize = 255;
const MAX_DEPTH: usize = 32;
