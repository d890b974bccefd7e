//! Retiring an exchanged folder, without losing what other programs did in it meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use npamp_model::Format;
use npamp_os::access;
use npamp_os::files::{FileId, rename_if_free};

use crate::contents::is_waiting_room;
use crate::layout;
use crate::lock::LOCK;
use crate::marker::MARKER;
use crate::read::{entries, is_absent, is_folder};
use crate::write::{remove, unless_absent};

/// What the successor was given of its predecessor. After a crash, that is not known.
#[derive(Default)]
pub(super) struct Linked {
    files: BTreeMap<PathBuf, Version>,
    folders: BTreeSet<PathBuf>,
    /// The files and folders that the plan replaced or dropped.
    left_out: BTreeSet<PathBuf>,
}

/// Tells a file from the next one of its name, which may get the same inode.
#[derive(Clone, Copy, Eq, PartialEq)]
struct Version {
    id: FileId,
    modified: Option<SystemTime>,
}

pub(super) struct Predecessor<'a> {
    pub(super) old: &'a Path,
    pub(super) new: &'a Path,
    pub(super) mapping: &'a dyn Format,
    pub(super) linked: &'a Linked,
}

impl Linked {
    pub(super) fn add_file(&mut self, path: PathBuf, found: &Metadata) {
        self.files.insert(path, Version::of(found));
    }

    pub(super) fn leave_out(&mut self, path: PathBuf) {
        self.left_out.insert(path);
    }

    pub(super) fn add_folder(&mut self, path: PathBuf) {
        self.folders.insert(path);
    }
}

impl Version {
    fn of(found: &Metadata) -> Self {
        Self { id: FileId::of(found), modified: found.modified().ok() }
    }

    fn at(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().as_ref().map(Self::of)
    }
}

impl Predecessor<'_> {
    pub(super) fn retire(&self) -> io::Result<()> {
        self.repeat_removals()?;
        // A folder is removed only once it is empty, so a late write fails or is carried over.
        for _ in 1..MAX_PASSES {
            match self.drain(Path::new("")) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
                outcome => return outcome,
            }
        }
        self.drain(Path::new(""))
    }

    /// Removes from the successor what was removed from the predecessor after it was linked.
    fn repeat_removals(&self) -> io::Result<()> {
        for (path, version) in &self.linked.files {
            let old = self.old.join(path);
            let new = self.new.join(path);
            let is_gone = match fs::symlink_metadata(old) {
                Ok(found) => found.is_dir(),
                Err(error) => is_absent(&error),
            };
            if is_gone && Version::at(&new) == Some(*version) {
                unless_absent(fs::remove_file(new))?;
            }
        }
        for path in self.linked.folders.iter().rev() {
            if !is_folder(&self.old.join(path)) {
                // It stays if something new is in it.
                let _ = fs::remove_dir(self.new.join(path));
            }
        }
        Ok(())
    }

    /// Empties the predecessor's `folder`, and removes it.
    fn drain(&self, folder: &Path) -> io::Result<()> {
        let old = self.old.join(folder);
        // It may be read-only.
        let _ = access::open_to_owner(&old);
        for entry in entries(&old)?.unwrap_or_default() {
            let path = folder.join(entry.file_name());
            if is_internal(&path) || self.linked.left_out.contains(&path) {
                remove(&entry.path())?;
            } else if is_folder(&entry.path()) {
                self.carry_folder(&path)?;
            } else {
                self.carry_file(&path)?;
            }
        }
        unless_absent(fs::remove_dir(old))
    }

    fn carry_folder(&self, path: &Path) -> io::Result<()> {
        let old = self.old.join(path);
        let new = self.new.join(path);
        let is_new = !self.linked.folders.contains(path);
        if is_new && fs::create_dir(&new).is_ok() {
            access::inherit(&File::open(&new)?, &fs::metadata(&old)?)?;
        }
        if !is_folder(&new) && (!is_new || Version::at(&new).is_some()) {
            // It has been removed or replaced in the successor since, and the later change stands.
            return remove(&old);
        }
        self.drain(path)
    }

    fn carry_file(&self, path: &Path) -> io::Result<()> {
        let old = self.old.join(path);
        let new = self.new.join(path);
        let Some(ours) = Version::at(&old) else { return Ok(()) };
        let linked = self.linked.files.get(path).copied();
        let is_stored = layout::is_stored(self.mapping, &path.to_string_lossy());
        if is_stored || linked == Some(ours) {
            return remove(&old);
        }
        let Some(theirs) = Version::at(&new) else {
            return match rename_if_free(&old, &new) {
                // The next pass compares the two.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
                outcome => outcome,
            };
        };
        let is_same_file = theirs.id == ours.id;
        let is_superseded = linked == Some(theirs) || theirs.modified < ours.modified;
        if is_superseded && !is_same_file && !is_folder(&new) {
            return unless_absent(fs::rename(old, new));
        }
        remove(&old)
    }
}

/// Whether `path` is one of npamp's own hidden files or folders.
fn is_internal(path: &Path) -> bool {
    let Some(path) = path.to_str() else { return false };
    [MARKER, LOCK, FLAG].contains(&path) || is_waiting_room(path)
}

/// The file in a successor that says that its predecessor is not gone yet.
pub(super) const FLAG: &str = ".npamp-switching";
const MAX_PASSES: u32 = 100;
