//! Listing one folder.

use std::fs::{self, DirEntry, FileType};
use std::io::{self, ErrorKind};
use std::path::Path;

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
