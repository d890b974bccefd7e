//! A stored folder in memory, for a caller that owns every file in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;
use npamp_cc_doc::{Bundle, Mapping};
use npamp_trust::is_housekeeping;

use crate::cause::Cause;
use crate::marker::{self, MARKER};
use crate::names::{entries, parent};
use crate::read::read_found;
use crate::write::sync_folder;
use crate::writer::Writer;
use crate::{Error, Files, Layout, layout};

/// Files by path. No path leaves the folder, and none is git's or npamp's own but a stored folder's marker.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct FileSet(BTreeMap<String, Bytes>);

/// What a folder held.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// Its regular files.
    pub files: FileSet,
    /// The paths of everything else but folders: links, git's own files, and files past the limit.
    pub others: Vec<String>,
}

impl FileSet {
    /// The files that a [`Destination`](crate::Destination) would store for `bundle`.
    pub fn of_bundle(mapping: &dyn Mapping, bundle: &Bundle) -> Result<Self, Error> {
        Self::laid_out(mapping, bundle, Layout::of(bundle))
    }

    /// As [`of_bundle`](Self::of_bundle), in the layout that an older folder has.
    pub fn laid_out(mapping: &dyn Mapping, bundle: &Bundle, layout: Layout) -> Result<Self, Error> {
        let mut files = Self::default();
        for (path, octets) in layout.files(mapping, bundle)? {
            files.insert(path, octets)?;
        }
        files.insert(MARKER.into(), marker::text(mapping, layout).into())?;
        Ok(files)
    }

    /// Whether a set may have a file at `path`.
    pub fn allows(path: &str) -> bool {
        let is_plain = |name: &str| {
            !matches!(name, "" | "." | "..")
                && !name.contains(|letter: char| letter == '\\' || letter.is_control())
        };
        // A source's id may start with a dot, and then so does its file, which has an extension too.
        let (dir, name) = layout::split(path);
        let is_source = dir == layout::SOURCES && name.trim_start_matches('.').contains('.');
        let is_free = path == MARKER || is_source || !path.split('/').any(is_housekeeping);
        is_free && path.split('/').all(is_plain)
    }

    /// Adds or replaces a file.
    pub fn insert(&mut self, path: String, octets: Bytes) -> Result<(), Error> {
        if !Self::allows(&path) {
            return Err(Cause::PathLeaves.about(path));
        }
        self.0.insert(path, octets);
        Ok(())
    }

    /// Each path with its octets, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Bytes)> {
        self.0.iter().map(|(path, octets)| (path.as_str(), octets))
    }

    /// The file at `path`.
    pub fn get(&self, path: &str) -> Option<&Bytes> {
        self.0.get(path)
    }

    /// Reads everything below `dir`, up to `room` octets. It follows no link, and an absent folder is empty.
    pub fn scan(dir: &Path, mut room: u64) -> Result<Scan, Error> {
        require_no_link(dir)?;
        let mut scan = Scan::default();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            let full = dir.join(&folder);
            for entry in entries(&full).map_err(Error::io("list", &full))?.unwrap_or_default() {
                let path = layout::join(&folder, &entry.file_name().to_string_lossy());
                let kind = entry.file_type().map_err(Error::io("read", &entry.path()))?;
                let is_allowed = Self::allows(&path) && entry.file_name().to_str().is_some();
                if is_allowed && kind.is_dir() {
                    folders.push(path);
                    continue;
                }
                if !is_allowed || !kind.is_file() {
                    scan.others.push(path);
                    continue;
                }
                match read_found(&entry.path(), room) {
                    Err(Error::TooLarge { .. }) => scan.others.push(path),
                    octets => {
                        let octets = octets?;
                        room -= octets.len() as u64;
                        scan.files.0.insert(path, octets.into());
                    }
                }
            }
        }
        scan.others.sort();
        Ok(scan)
    }

    /// Makes `dir` hold these files and **no other**. The caller keeps other writers away.
    ///
    /// A crash leaves the old folder, the new one, or where folders cannot be exchanged, none.
    pub fn replace(&self, dir: &Path) -> Result<(), Error> {
        require_no_link(dir)?;
        let next = Self::staging(dir);
        remove(&next)?;
        let mut writer = Writer::open(&next, self.0.len())?;
        let written =
            writer.write_all(&self.0).and_then(|_| writer.sync()).and_then(|()| switch(&next, dir));
        // What is left there is the old folder, or half of a new one.
        remove(&next).and(written)
    }

    /// Removes `dir` with all that it holds. A link is removed, not followed.
    pub fn remove(dir: &Path) -> Result<(), Error> {
        remove(dir)
    }

    /// Where [`replace`](Self::replace) builds the successor of `dir`, and a killed run may leave one.
    pub fn staging(dir: &Path) -> PathBuf {
        dir.with_file_name(format!(".{}.npamp-next", dir.file_name().unwrap_or_default().display()))
    }
}

impl Files for FileSet {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        let start = layout::join(dir, "");
        let below = self.0.range(start.clone()..).map_while(|(path, _)| path.strip_prefix(&start));
        Ok(below.filter(|name| !name.contains('/')).map(String::from).collect())
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        match self.0.get(path) {
            Some(octets) if octets.len() as u64 > limit => {
                Err(Error::TooLarge { path: path.into(), limit })
            }
            Some(octets) => Ok(octets.clone()),
            None => Err(Error::io("read", Path::new(path))(io::ErrorKind::NotFound.into())),
        }
    }

    fn show(&self, path: &str) -> String {
        path.to_owned()
    }
}

fn switch(next: &Path, dir: &Path) -> Result<(), Error> {
    if npamp_os::files::exchange(next, dir).is_err() {
        remove(dir)?;
        fs::rename(next, dir).map_err(Error::io("write", dir))?;
    }
    sync_folder(parent(dir)).map_err(Error::io("sync", parent(dir)))
}

/// The folder, or the one above it, may have come from a clone, and a link would lead anywhere.
fn require_no_link(dir: &Path) -> Result<(), Error> {
    match [parent(dir), dir].into_iter().find(|path| path.is_symlink()) {
        Some(link) => Err(Error::io("use", link)(io::Error::other("it is a link, not a folder"))),
        None => Ok(()),
    }
}

fn remove(path: &Path) -> Result<(), Error> {
    crate::write::remove(path).map_err(Error::io("remove", path))
}
