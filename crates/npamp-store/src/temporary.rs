//! Temporary files that the next write in their folder removes, if their writer was killed.
//!
//! They have numbered names, so finding them needs no listing. Each is locked while it is in use.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use npamp_os::files::{Readers, create_new};
use tempfile::{NamedTempFile, TempPath};

use crate::lock::{open_lockable, try_lock};

/// Creates an empty file in `dir`, which is removed on drop unless it is persisted.
pub(crate) fn create(dir: &Path, readers: Readers) -> io::Result<NamedTempFile> {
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
