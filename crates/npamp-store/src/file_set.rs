//! A stored folder in memory, for a caller that owns every file in it.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use bytes::Bytes;
use npamp_model::path::is_housekeeping;
use npamp_model::{Format, Snapshot, path};

use crate::error::Cause;
use crate::marker::{self, MARKER};
use crate::read::{files_below, parent, read_if_present};
use crate::{Error, Files, Layout, layout, switch};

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
    /// The files that a [`Destination`](crate::Destination) would store for `snapshot`.
    pub fn of(snapshot: &Snapshot) -> Result<Self, Error> {
        Self::marked(layout::files(snapshot), snapshot, Layout::of(snapshot))
    }

    /// As [`of`](Self::of), with the tree as a second copy, as a pin of version 1 has it.
    pub fn with_second_copy(format: &dyn Format, snapshot: &Snapshot) -> Result<Self, Error> {
        let mut files = layout::files(&snapshot.without_tree(format)?);
        if let Some(tree) = &snapshot.bundle().tree {
            files.insert(layout::listing_name(snapshot.usual_name()), tree.listing().clone());
            for (path, file) in snapshot.files() {
                files.insert(Layout::Usual.locate(snapshot, path), file.octets().clone());
            }
        }
        Self::marked(files, snapshot, Layout::Usual)
    }

    fn marked(
        files: BTreeMap<String, Bytes>,
        snapshot: &Snapshot,
        layout: Layout,
    ) -> Result<Self, Error> {
        let marker = marker::text(snapshot.mapping(), layout);
        let mut set = Self(BTreeMap::from([(MARKER.into(), marker.into())]));
        files.into_iter().try_for_each(|(path, octets)| set.insert(path, octets))?;
        Ok(set)
    }

    /// Whether a set may have a file at `path`.
    pub fn allows(path: &str) -> bool {
        let is_plain = |name: &str| {
            !matches!(name, "" | "." | "..")
                && !name.contains(|letter: char| letter == '\\' || letter.is_control())
        };
        // A source's id may start with a dot, and then so does its file, which has an extension too.
        let (dir, name) = path::split(path);
        let is_source = dir == path::SOURCES && name.trim_start_matches('.').contains('.');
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

    /// Keeps only the files whose paths are `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.0.retain(|path, _| wanted(path));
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
        for (path, kind) in files_below(dir, "", Self::allows)? {
            if !kind.is_file() || !Self::allows(&path) {
                scan.others.push(path);
                continue;
            }
            match read_if_present(&dir.join(&path), room) {
                // A name that is not UTF-8 is not found again.
                Ok(None) | Err(Error::TooLarge { .. }) => scan.others.push(path),
                Ok(Some(octets)) => {
                    room -= octets.len() as u64;
                    scan.files.0.insert(path, octets.into());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(scan)
    }

    /// Makes `dir` hold these files and **no other**. The caller keeps other writers away.
    ///
    /// A crash leaves the old folder, the new one, or where folders cannot be exchanged, none.
    pub fn replace(&self, dir: &Path) -> Result<(), Error> {
        require_no_link(dir)?;
        switch::replace(dir, &self.0).map_err(Error::io("write", dir))
    }

    /// Removes `dir` with all that it holds. A link is removed, not followed.
    pub fn remove(dir: &Path) -> Result<(), Error> {
        crate::write::remove(dir).map_err(Error::io("remove", dir))
    }

    /// Removes what a [`replace`](Self::replace) of `dir` that was killed has left beside it.
    pub fn recover(dir: &Path) -> Result<(), Error> {
        Self::remove(&switch::staging_of(dir))
    }
}

impl Files for FileSet {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        let start = path::join(dir, "");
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

/// The folder, or the one above it, may have come from a clone, and a link would lead anywhere.
fn require_no_link(dir: &Path) -> Result<(), Error> {
    match [parent(dir), dir].into_iter().find(|path| path.is_symlink()) {
        Some(link) => Err(Error::io("use", link)(io::Error::other("it is a link, not a folder"))),
        None => Ok(()),
    }
}
