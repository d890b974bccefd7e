//! Writing a file so that a crash or a full disk leaves the old content or the new.
//!
//! It is staged in a temporary file, which the next write in that folder removes if its writer was
//! killed. Those have numbered names, so finding them needs no listing. Each is locked while in use.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use npamp_os::access;
use npamp_os::files::{self, Readers, create_new, real_path, rename};
use tempfile::{NamedTempFile, TempPath};

use crate::Error;
use crate::lock::{open_lockable, try_lock};
use crate::read::{announcing_wait, is_absent, parent};

/// Replaces a file in one step. An existing one keeps its mode, the symbolic links to it and, as far
/// as this user may set it, its owner. A pipe or a device is written to instead.
pub fn write_file(path: &Path, octets: &[u8]) -> Result<(), Error> {
    replace(path, octets).map_err(Error::io("write", path))
}

/// Creates a whole file, or fails if there is one.
pub(crate) fn create_file(path: &Path, octets: &[u8], readers: Readers) -> Result<(), Error> {
    create(path, octets, readers).map_err(Error::io("create", path))
}

/// Creates a folder and those above it, so that they outlast a crash.
pub(crate) fn create_folders(dir: &Path, readers: Readers) -> io::Result<()> {
    let is_new = |dir: &&Path| !dir.as_os_str().is_empty() && !dir.exists();
    let created: Vec<&Path> = dir.ancestors().take_while(is_new).collect();
    npamp_os::files::create_folders(dir, readers)?;
    created.into_iter().try_for_each(|dir| sync_folder(parent(dir)))
}

/// Removes a file or a link, or a folder with all that it holds, if it is there.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    // On a read-only file system, even removing nothing fails.
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(()) };
    let attempt = || if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    unless_absent(files::despite_readers(path, attempt))
}

pub(crate) fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) })
}

/// Makes the names in `dir` outlast a crash.
pub(crate) fn sync_folder(dir: &Path) -> io::Result<()> {
    match File::open(dir).and_then(|dir| files::sync_open(&dir)) {
        // A folder that may only be written, or a file system that cannot sync one.
        Err(error)
            if error.kind() == ErrorKind::PermissionDenied || files::is_unsupported(&error) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}

pub(crate) fn replace(path: &Path, octets: &[u8]) -> io::Result<()> {
    let Ok(old) = fs::metadata(path) else {
        return persist(stage(path, octets, Readers::Anyone, None)?, path);
    };
    if !old.is_file() {
        // A device or a pipe cannot be replaced.
        return announcing_wait(path, || fs::write(path, octets));
    }
    let target = real_path(path)?;
    persist(stage(&target, octets, Readers::Heir, Some(&old))?, &target)
}

pub(crate) fn replace_privately(path: &Path, octets: &[u8]) -> io::Result<()> {
    persist(stage(path, octets, Readers::Owner, None)?, path)
}

fn persist(mut staged: NamedTempFile, path: &Path) -> io::Result<()> {
    rename(staged.path(), path)?;
    staged.disable_cleanup(true);
    drop(staged);
    sync_folder(parent(path))
}

fn create(path: &Path, octets: &[u8], readers: Readers) -> io::Result<()> {
    stage(path, octets, readers, None)?.persist_noclobber(path)?;
    sync_folder(parent(path))
}

/// A temporary file beside `path`, whole and on disk.
fn stage(
    path: &Path,
    octets: &[u8],
    readers: Readers,
    old: Option<&Metadata>,
) -> io::Result<NamedTempFile> {
    let mut staged = temporary(parent(path), readers)?;
    staged.as_file_mut().write_all(octets)?;
    if let Some(old) = old {
        access::inherit(staged.as_file(), old)?;
    }
    files::sync_open(staged.as_file())?;
    Ok(staged)
}

/// Creates an empty file in `dir`, which is removed on drop unless it is persisted.
fn temporary(dir: &Path, readers: Readers) -> io::Result<NamedTempFile> {
    let dir = std::path::absolute(dir)?;
    for slot in 0..USUAL_SLOTS {
        remove_if_abandoned(&slot_path(&dir, slot));
    }
    for slot in 0..MAX_SLOTS {
        let path = slot_path(&dir, slot);
        if slot >= USUAL_SLOTS {
            remove_if_abandoned(&path);
        }
        if let Some(file) = claim(&path, readers)? {
            return Ok(NamedTempFile::from_parts(file, TempPath::try_from_path(path)?));
        }
    }
    Err(io::Error::other("every temporary name in its folder is taken"))
}

fn claim(path: &Path, readers: Readers) -> io::Result<Option<File>> {
    let file = match create_new(path, readers) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
        Err(error) => return Err(error),
    };
    match try_lock(file.try_clone()?, path) {
        // `None` if another writer took it for abandoned before we could lock it.
        Ok(locked) => Ok(locked),
        // Where nothing can be locked, nothing is taken for abandoned either.
        Err(_) => Ok(Some(file)),
    }
}

fn remove_if_abandoned(path: &Path) {
    let Ok(file) = open_lockable(path, false) else { return };
    if let Ok(Some(_locked)) = try_lock(file, path) {
        let _ = fs::remove_file(path);
    }
}

fn slot_path(dir: &Path, slot: u32) -> PathBuf {
    dir.join(format!(".npamp-{slot}.tmp"))
}

/// Every write clears these. A later one is cleared by a write that needs it.
const USUAL_SLOTS: u32 = 8;
const MAX_SLOTS: u32 = 1 << 16;
