//! Writing a plan's files into a new tree, each with the mode and owner of the one it replaces.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::access;
use crate::open::open_found;
use crate::plan::{Content, Plan};
use crate::syncing::{self, MAX_SINGLE_SYNCS, whole};
use crate::write::sync_folder;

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
        let mode = if old.is_some() { 0o600 } else { 0o666 };
        let mut file =
            File::options().write(true).create_new(true).mode(mode).open(self.root.join(path))?;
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
    let folder = File::open(path)?;
    access::inherit(&folder, &old)?;
    let inherited = folder.metadata()?.permissions();
    if inherited.mode() & OWNER_ALL == OWNER_ALL {
        return Ok(None);
    }
    folder.set_permissions(Permissions::from_mode(inherited.mode() | OWNER_ALL))?;
    Ok(Some(inherited))
}

pub(super) const OWNER_ALL: u32 = 0o700;
