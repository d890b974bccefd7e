//! Listing one folder.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry, FileType};
use std::io::{self, ErrorKind};
use std::path::Path;

use npamp_model::path;

use crate::Error;

/// What a listing holds. A link counts as what it leads to.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Kind {
    Files,
    /// Those that are not hidden.
    Subfolders,
    AllSubfolders,
}

/// The sorted names in `dir`, or `None` if there is no such folder.
pub(crate) fn names(dir: &Path, kind: Kind) -> io::Result<Option<Vec<String>>> {
    let Some(entries) = entries(dir)? else { return Ok(None) };
    let mut names = Vec::new();
    for entry in entries {
        let Ok(name) = entry.file_name().into_string() else { continue };
        let Ok(found) = followed_type(&entry) else { continue };
        let is_wanted = match kind {
            Kind::Files => found.is_file(),
            Kind::AllSubfolders => found.is_dir(),
            Kind::Subfolders => found.is_dir() && !name.starts_with('.'),
        };
        if is_wanted {
            names.push(name);
        }
    }
    names.sort();
    Ok(Some(names))
}

/// Everything in `dir`, or `None` if there is no such folder.
pub(crate) fn entries(dir: &Path) -> io::Result<Option<Vec<DirEntry>>> {
    match fs::read_dir(dir) {
        Ok(entries) => entries.collect::<io::Result<_>>().map(Some),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// All that is below `dir/top`, by path, but the folders that it `enters`. It follows no link.
pub(crate) fn files_below(
    dir: &Path,
    top: &str,
    enters: impl Fn(&str) -> bool,
) -> Result<BTreeMap<String, FileType>, Error> {
    let mut files = BTreeMap::new();
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        let full = dir.join(&folder);
        for entry in entries(&full).map_err(Error::io("list", &full))?.unwrap_or_default() {
            let path = path::join(&folder, &entry.file_name().to_string_lossy());
            let kind = entry.file_type().map_err(Error::io("read", &entry.path()))?;
            if kind.is_dir() && enters(&path) {
                folders.push(path);
            } else {
                files.insert(path, kind);
            }
        }
    }
    Ok(files)
}

pub(crate) fn is_not_git(path: &str) -> bool {
    path::split(path).1 != ".git"
}

/// The folder that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(dir) if !dir.as_os_str().is_empty() => dir,
        _ => Path::new("."),
    }
}

/// Whether `path` is a folder, and no link to one.
pub(crate) fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn followed_type(entry: &DirEntry) -> io::Result<FileType> {
    let kind = entry.file_type()?;
    if !kind.is_symlink() {
        return Ok(kind);
    }
    Ok(fs::metadata(entry.path())?.file_type())
}
