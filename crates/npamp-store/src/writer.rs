//! Writing many files below a folder, and then making them durable together.
//!
//! A writer fills a new folder that will take another's place, or changes a folder where it stands.
//! There each file is replaced in one step. Either way, what is replaced keeps its mode and owner.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use npamp_os::access;
use npamp_os::files::{Readers, create_new, open_folder, rename};
use npamp_os::syncing::{self, MAX_SINGLE_SYNCS, whole};

use crate::read::is_folder;
use crate::write::{create_folders, remove, sync_folder, unless_absent};

pub(crate) struct Writer<'a> {
    root: &'a Path,
    /// The folder that `root` stands for, which may be itself.
    original: &'a Path,
    /// Opened before any write, so that syncing by it reports every failed one.
    handle: File,
    syncs_at_once: bool,
    unsynced: Vec<File>,
    /// If the files have modes of their own, the paths of those that can be run.
    executables: Option<&'a BTreeSet<String>>,
    /// Those that are known to be no links, each with the mode that it must end with if that forbids filling it.
    folders: BTreeMap<PathBuf, Option<Permissions>>,
}

impl<'a> Writer<'a> {
    /// Creates `root`, to stand for the folder `original`. It will get about `count` files.
    pub(crate) fn beside(original: &'a Path, root: &'a Path, count: usize) -> io::Result<Self> {
        let last_mode = create_folder(root, fs::metadata(original).ok())?;
        Self::new(original, root, count, last_mode)
    }

    /// Changes the folder `root`, which others may be reading.
    pub(crate) fn in_place(root: &'a Path, count: usize) -> io::Result<Self> {
        create_folders(root, Readers::Anyone)?;
        Self::new(root, root, count, None)
    }

    fn new(
        original: &'a Path,
        root: &'a Path,
        count: usize,
        last_mode: Option<Permissions>,
    ) -> io::Result<Self> {
        let handle = open_folder(root)?;
        let syncs_at_once = count > MAX_SINGLE_SYNCS && whole::is_reliable(&handle);
        let folders = BTreeMap::from([(PathBuf::new(), last_mode)]);
        Ok(Self {
            root,
            original,
            handle,
            syncs_at_once,
            unsynced: Vec::new(),
            executables: None,
            folders,
        })
    }

    /// Makes each file that it writes executable if it is one of these, and else not.
    pub(crate) fn with_modes(self, executables: Option<&'a BTreeSet<String>>) -> Self {
        Self { executables, ..self }
    }

    /// Creates the folder at the relative `path`, and those above it. A link would lead outside.
    pub(crate) fn folder(&mut self, path: &Path) -> io::Result<()> {
        if self.folders.contains_key(path) {
            return Ok(());
        }
        self.folder_above(path)?;
        let full = self.root.join(path);
        let last_mode = match create_folder(&full, self.replaced(path).filter(Metadata::is_dir)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) if !is_folder(&full) => return Err(not_a_folder(path)),
            outcome => outcome.unwrap_or_default(),
        };
        self.folders.insert(path.to_owned(), last_mode);
        Ok(())
    }

    pub(crate) fn write(&mut self, path: &str, content: impl Read) -> io::Result<()> {
        self.folder_above(path.as_ref())?;
        let target = self.root.join(path);
        if self.root != self.original {
            let file = self.create(&target, path, content)?;
            self.unsynced.extend((!self.syncs_at_once).then_some(file));
            if self.unsynced.len() == MAX_SINGLE_SYNCS {
                syncing::each(&std::mem::take(&mut self.unsynced))?;
            }
            return Ok(());
        }
        // Writers take turns, so one name serves for every temporary file in a folder.
        let staged = target.with_file_name(STAGED);
        remove(&staged)?;
        let written = self.create(&staged, path, content).and_then(|file| {
            if !self.syncs_at_once {
                npamp_os::files::sync_open(&file)?;
            }
            drop(file);
            rename(&staged, &target)
        });
        written.inspect_err(|_| drop(remove(&staged)))
    }

    pub(crate) fn remove(&mut self, path: &str) -> io::Result<()> {
        if self.replaced(path.as_ref()).is_none() {
            return Ok(());
        }
        self.folder_above(path.as_ref())?;
        unless_absent(fs::remove_file(self.root.join(path)))
    }

    /// Returns once all of it is on disk.
    pub(crate) fn finish(self) -> io::Result<()> {
        syncing::each(&self.unsynced)?;
        for (path, last_mode) in self.folders.into_iter().rev() {
            let path = self.root.join(path);
            if let Some(mode) = last_mode {
                fs::set_permissions(&path, mode)?;
            }
            if !self.syncs_at_once {
                sync_folder(&path)?;
            }
        }
        if self.syncs_at_once { whole::sync(&self.handle) } else { Ok(()) }
    }

    /// Creates `file`, to stand for the original's `path`.
    fn create(&self, file: &Path, path: &str, mut content: impl Read) -> io::Result<File> {
        let old = self.replaced(path.as_ref()).filter(Metadata::is_file);
        let readers = if old.is_some() { Readers::Heir } else { Readers::Anyone };
        let mut file = create_new(file, readers)?;
        io::copy(&mut content, &mut file)?;
        if let Some(old) = old {
            access::inherit(&file, &old)?;
        }
        if let Some(executables) = self.executables {
            access::set_executable(&file, executables.contains(path))?;
        }
        Ok(file)
    }

    fn folder_above(&mut self, path: &Path) -> io::Result<()> {
        self.folder(path.parent().unwrap_or(Path::new("")))
    }

    fn replaced(&self, path: &Path) -> Option<Metadata> {
        fs::symlink_metadata(self.original.join(path)).ok()
    }
}

pub(crate) fn not_a_folder(path: &Path) -> io::Error {
    io::Error::other(format!("{} is a file or a link, not a folder", path.display()))
}

/// Creates a folder like `old` that its owner can fill. It returns `old`'s mode if that would not do.
fn create_folder(path: &Path, old: Option<Metadata>) -> io::Result<Option<Permissions>> {
    fs::create_dir(path)?;
    let Some(old) = old else { return Ok(None) };
    access::inherit(&open_folder(path)?, &old)?;
    access::open_to_owner(path)
}

const STAGED: &str = ".npamp-export.tmp";
