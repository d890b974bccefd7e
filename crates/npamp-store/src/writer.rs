//! Writing many files below a folder, each in one step, and then making them durable together.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use npamp_os::access;
use npamp_os::files::Readers;
use npamp_os::syncing::{MAX_SINGLE_SYNCS, whole};

use crate::names::{is_absent, parent};
use crate::read::read_found;
use crate::write::{create_folders, sync_folder};
use crate::{Error, layout};

pub(crate) struct Writer<'a> {
    root: &'a Path,
    /// Opened before any write, so that syncing by it reports every failed one.
    handle: File,
    syncs_at_once: bool,
    /// Those below the root that are known to be folders, and no links.
    folders: BTreeSet<String>,
    changed_folders: BTreeSet<PathBuf>,
}

impl<'a> Writer<'a> {
    pub(crate) fn open(root: &'a Path, file_count: usize) -> Result<Self, Error> {
        create_folders(root, Readers::Anyone).map_err(Error::io("create", root))?;
        let handle = File::open(root).map_err(Error::io("read", root))?;
        let syncs_at_once = file_count > MAX_SINGLE_SYNCS && whole::is_reliable(&handle);
        Ok(Self {
            root,
            handle,
            syncs_at_once,
            folders: BTreeSet::new(),
            changed_folders: BTreeSet::new(),
        })
    }

    /// Creates a folder. Going through a link would change files outside the root.
    pub(crate) fn folder(&mut self, folder: &str) -> Result<(), Error> {
        if folder.is_empty() || self.folders.contains(folder) {
            return Ok(());
        }
        self.folder(layout::split(folder).0)?;
        let path = self.root.join(folder);
        match fs::create_dir(&path) {
            Ok(()) => drop(self.changed_folders.insert(parent(&path).into())),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(Error::io("create", &path)(error));
            }
            Err(_) if fs::symlink_metadata(&path).is_ok_and(|found| found.is_dir()) => {}
            Err(_) => {
                return Err(Error::io("write in", &path)(io::Error::other(
                    "it is a file or a link, not a folder",
                )));
            }
        }
        self.folders.insert(folder.to_owned());
        Ok(())
    }

    /// Leaves alone each file that is right already, and returns how many were not.
    pub(crate) fn write_all(&mut self, files: &BTreeMap<String, Bytes>) -> Result<usize, Error> {
        let mut written = 0;
        for (name, octets) in files {
            let path = self.root.join(name);
            if read_found(&path, octets.len() as u64).is_ok_and(|found| found == *octets) {
                continue;
            }
            self.folder(layout::split(name).0)?;
            self.replace(&path, octets).map_err(Error::io("write", &path))?;
            self.changed_folders.insert(parent(&path).into());
            written += 1;
        }
        Ok(written)
    }

    pub(crate) fn remove(&mut self, name: &str) -> Result<(), Error> {
        let path = self.root.join(name);
        if fs::symlink_metadata(&path).is_err() {
            return Ok(());
        }
        self.folder(layout::split(name).0)?;
        match fs::remove_file(&path) {
            Err(error) if !is_absent(&error) => Err(Error::io("remove", &path)(error)),
            _ => Ok(()),
        }
    }

    pub(crate) fn sync(&self) -> Result<(), Error> {
        let synced = if self.syncs_at_once {
            whole::sync(&self.handle)
        } else {
            self.changed_folders.iter().try_for_each(|folder| sync_folder(folder))
        };
        synced.map_err(Error::io("sync", self.root))
    }

    /// Writers take turns, so one name serves for every temporary file in a folder.
    fn replace(&self, path: &Path, octets: &[u8]) -> io::Result<()> {
        let staged = parent(path).join(STAGED);
        let _ = fs::remove_file(&staged);
        let written = self.stage(&staged, path, octets).and_then(|()| fs::rename(&staged, path));
        if written.is_err() {
            let _ = fs::remove_file(&staged);
        }
        written
    }

    fn stage(&self, staged: &Path, path: &Path, octets: &[u8]) -> io::Result<()> {
        let mut file = File::create_new(staged)?;
        file.write_all(octets)?;
        if let Ok(old) = fs::symlink_metadata(path)
            && old.is_file()
        {
            access::inherit(&file, &old)?;
        }
        if self.syncs_at_once { Ok(()) } else { file.sync_all() }
    }
}

const STAGED: &str = ".npamp-export.tmp";
