//! Paths below a folder, with `/` separators. They come from strangers, and become names of files.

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
    #[error("it is executable, in a format that has no modes")]
    Executable,
    #[error("it has a name that Windows cannot store, or would take for another's")]
    NotOnWindows,
}

/// Checks one path, with `/` separators, on its own. No reference may lead to a hidden file.
pub fn check_path(path: &str) -> Result<(), PathFault> {
    check_listed_path(path)?;
    if is_hidden(path) {
        return Err(PathFault::Hidden);
    }
    let is_proof = |name: &str| name.ends_with(".pem") || name == OMS_SIGNATURE;
    if fold_case(path).split('/').any(is_proof) { Err(PathFault::Reserved) } else { Ok(()) }
}

/// Whether any name in `path` starts with a dot.
pub fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.'))
}

/// Whether the file or folder `name` is git's or npamp's own, and so never a part of a tree.
pub fn is_housekeeping(name: &str) -> bool {
    // HFS+ passes over these when it compares names (Apple's Technical Note 1150).
    let is_ignored = |letter| matches!(letter, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name = fold_case(name).replace(is_ignored, "");
    // A `.gitattributes` would have git rewrite, filter or hide the files of a pin that holds it.
    name == ".git" || name == ".gitattributes" || name.starts_with(".npamp")
}

/// Whether this system can give a file or a folder exactly this name.
pub fn is_storable(name: &str) -> bool {
    if !cfg!(windows) {
        return true;
    }
    // `GIT~1` is another name of `.git`.
    let stem = name.split('.').next().unwrap_or_default();
    let is_short_name = stem.len() <= "SHORTN~1".len()
        && stem.rsplit_once('~').is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    !is_short_name && why_not_on_windows(name).is_none()
}

/// Why Windows allows no such name, by "Naming Files, Paths, and Namespaces" in the Win32 documentation.
pub fn why_not_on_windows(name: &str) -> Option<String> {
    if let Some(letter) = name.chars().find(|letter| "<>:\"|?*".contains(*letter)) {
        return Some(format!("Windows allows no {letter:?} in a name"));
    }
    if name.ends_with(['.', ' ']) {
        return Some("Windows drops a final dot or space from a name".into());
    }
    let stem = name.split('.').next()?.trim_end().to_uppercase();
    let number = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_port =
        number.is_some_and(|number| number.chars().count() == 1 && "123456789¹²³".contains(number));
    (is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&stem[..]))
        .then(|| format!("on Windows, {stem} is a device"))
}

/// Whether `path` is the folder in which Python keeps what it has compiled, or such a file in one.
pub fn is_bytecode(path: &str) -> bool {
    const CACHE: &str = "__pycache__";
    let (folder, name) = split(path);
    name == CACHE || split(folder).1 == CACHE && name.ends_with(".pyc")
}

/// As [`check_path`], for a file of a folder that is taken whole, which may be hidden,
/// a certificate, or the signature of a skill inside it.
pub fn check_listed_path(path: &str) -> Result<(), PathFault> {
    if path.starts_with('/') {
        return Err(PathFault::Leaves);
    }
    if path.len() > MAX_PATH_LEN || path.matches('/').count() > MAX_DEPTH {
        return Err(PathFault::TooLong);
    }
    path.split('/').try_for_each(check_name)?;
    let folded = fold_case(path);
    let is_ours_at_top = [OUR_FOLDER, OMS_SIGNATURE].contains(&top_name(&folded));
    let is_ours =
        |name: &str| name != OMS_SIGNATURE && OUR_SUFFIXES.iter().any(|end| name.ends_with(end));
    if is_ours_at_top || folded.split('/').any(is_ours) {
        return Err(PathFault::Reserved);
    }
    Ok(())
}

/// The media type that a file's extension shows.
pub fn media_type(path: &str) -> &'static str {
    match path {
        _ if ends_with(path, ".json") => "application/json",
        _ if ends_with(path, ".yaml") || ends_with(path, ".yml") => "application/yaml",
        _ => "application/octet-stream",
    }
}

/// Whether `name` ends with the lowercase `suffix`, in any letter case.
pub fn ends_with(name: &str, suffix: &str) -> bool {
    name.to_ascii_lowercase().ends_with(suffix)
}

/// The folder and the name.
pub fn split(path: &str) -> (&str, &str) {
    match path.rsplit_once('/') {
        None => ("", path),
        Some(("", name)) => ("/", name),
        Some((dir, name)) => (dir, name),
    }
}

/// The folders that lead to `path`, the outermost first.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

/// The first name in `path`.
pub fn top_name(path: &str) -> &str {
    folders_above(path).next().unwrap_or(path)
}

/// The path of `name` in `dir`. The top is `""`.
pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

/// The path `relative` in the file `from`, as seen from the top of the folder. It starts with `/` or `..` if it leaves.
pub fn normalise(from: &str, relative: &str) -> String {
    if relative.starts_with('/') {
        return relative.to_owned();
    }
    let (dir, _) = split(from);
    let mut names: Vec<&str> = dir.split('/').filter(|name| !name.is_empty()).collect();
    for name in relative.split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.join("/")
}

/// One spelling for all that differ only in case. Lowercase alone would keep `ſ` from `s`, and `ς` from `σ`.
pub(crate) fn fold_case(path: &str) -> String {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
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
    if !is_storable(name) {
        return Err(PathFault::NotOnWindows);
    }
    if name.len() > MAX_NAME_LEN {
        return Err(PathFault::TooLong);
    }
    Ok(())
}

/// The folder of the sources that have no tree.
pub const SOURCES: &str = "sources";
/// The OMS signature of the folder that holds it.
pub const OMS_SIGNATURE: &str = "skill.oms.sig";
const OUR_FOLDER: &str = "npamp";
const OUR_SUFFIXES: [&str; 10] = [
    ".key.pem",
    ".pub.pem",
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
