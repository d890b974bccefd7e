//! Writing a plan's files into a new tree, each with the mode and owner of the one it replaces.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::open::open_found;
use crate::plan::{Content, Plan};
use crate::write::sync_folder;
use npamp_os::access;
use npamp_os::files::{Readers, create_new};
use npamp_os::syncing::{self, MAX_SINGLE_SYNCS, whole};

pub(super) struct Builder<'a> {
    original: &'a Path,
    root: &'a Path,
    /// Opened before any write, so that syncing by it reports every failed one.
    handle: File,
    /// The folders made, each with the mode that it must end with if that forbids filling it.
    folders: BTreeMap<PathBuf, Option<Permissions>>,
}

impl<'a> Builder<'a> {
    /// Creates `root`, to stand for the folder `original`.
    pub(super) fn new(original: &'a Path, root: &'a Path) -> io::Result<Self> {
        let last_mode = create_folder(root, fs::metadata(original).ok())?;
        let folders = BTreeMap::from([(PathBuf::new(), last_mode)]);
        Ok(Self { original, root, handle: File::open(root)?, folders })
    }

    /// Creates the folder at the relative `path`, and those above it.
    pub(super) fn folder(&mut self, path: &Path) -> io::Result<()> {
        if self.folders.contains_key(path) {
            return Ok(());
        }
        self.folder_above(path)?;
        let old = self.replaced(path).filter(Metadata::is_dir);
        let last_mode = create_folder(&self.root.join(path), old)?;
        self.folders.insert(path.to_owned(), last_mode);
        Ok(())
    }

    /// Writes the plan's files, and returns once the whole tree is on disk.
    pub(super) fn finish(mut self, plan: &Plan) -> io::Result<()> {
        let is_large = plan.write.len() + self.folders.len() > MAX_SINGLE_SYNCS;
        let sync_at_once = is_large && whole::is_reliable(&self.handle);
        let mut unsynced = Vec::new();
        for (path, content) in &plan.write {
            let file = self.write(Path::new(path), content)?;
            if !sync_at_once {
                unsynced.push(file);
            }
            if unsynced.len() == MAX_SINGLE_SYNCS {
                syncing::each(&std::mem::take(&mut unsynced))?;
            }
        }
        syncing::each(&unsynced)?;
        for (path, last_mode) in self.folders.into_iter().rev() {
            let path = self.root.join(path);
            if let Some(mode) = last_mode {
                fs::set_permissions(&path, mode)?;
            }
            if !sync_at_once {
                sync_folder(&path)?;
            }
        }
        if sync_at_once {
            whole::sync(&self.handle)?;
        }
        Ok(())
    }

    fn write(&mut self, path: &Path, content: &Content) -> io::Result<File> {
        self.folder_above(path)?;
        let old = self.replaced(path).filter(Metadata::is_file);
        let readers = if old.is_some() { Readers::Owner } else { Readers::Anyone };
        let mut file = create_new(&self.root.join(path), readers)?;
        match content {
            Content::Octets(octets) => file.write_all(octets)?,
            Content::CopyOf(from) => {
                let mut from = open_found(&self.original.join(from)).map_err(io::Error::other)?;
                io::copy(&mut from, &mut file)?;
            }
        }
        if let Some(old) = old {
            access::inherit(&file, &old)?;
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

/// Creates a folder like `old` that its owner can fill. It returns `old`'s mode if that would not do.
fn create_folder(path: &Path, old: Option<Metadata>) -> io::Result<Option<Permissions>> {
    fs::create_dir(path)?;
    let Some(old) = old else { return Ok(None) };
    access::inherit(&File::open(path)?, &old)?;
    access::open_to_owner(path)
}
