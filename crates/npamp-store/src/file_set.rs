//! A stored folder in memory, for a caller that owns every file in it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use bytes::Bytes;
use npamp_model::path::is_housekeeping;
use npamp_model::{Format, Snapshot, path};
use npamp_os::{access, threads};

use crate::error::Cause;
use crate::marker::{self, MARKER};
use crate::read::{ReadFile, files_below, parent, read_found, read_within};
use crate::writer::Writer;
use crate::{Error, Files, Layout, layout, switch};

/// Files by path. No path leaves the folder, and none is git's or npamp's own but a stored folder's marker.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct FileSet {
    files: BTreeMap<String, Bytes>,
    executables: BTreeSet<String>,
}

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
        let mut set = Self {
            files: BTreeMap::from([(MARKER.into(), marker.into())]),
            executables: snapshot.executables(),
        };
        files.into_iter().try_for_each(|(path, octets)| set.insert(path, octets))?;
        Ok(set)
    }

    /// Whether a set may have a file at `path`.
    pub fn allows(path: &str) -> bool {
        let is_plain = |name: &str| {
            !matches!(name, "" | "." | "..")
                && path::is_storable(name)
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
        self.files.insert(path, octets);
        Ok(())
    }

    /// Keeps only the files whose paths are `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| wanted(path));
        self.executables.retain(|path| wanted(path));
    }

    /// Adds or replaces each file of `other`, with its mode.
    pub fn extend(&mut self, other: Self) {
        self.executables.retain(|path| !other.files.contains_key(path));
        self.files.extend(other.files);
        self.executables.extend(other.executables);
    }

    /// The paths of the files that can be run.
    pub fn executables(&self) -> &BTreeSet<String> {
        &self.executables
    }

    /// Makes just these files executable.
    pub fn set_executables(&mut self, paths: BTreeSet<String>) {
        self.executables = paths;
    }

    /// Each path with its octets, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Bytes)> {
        self.files.iter().map(|(path, octets)| (path.as_str(), octets))
    }

    /// The file at `path`.
    pub fn get(&self, path: &str) -> Option<&Bytes> {
        self.files.get(path)
    }

    /// Reads everything below `dir`, up to `room` octets. It follows no link, and an absent folder is empty.
    pub fn scan(dir: &Path, room: u64) -> Result<Scan, Error> {
        require_no_link(dir)?;
        let (regular, others): (Vec<_>, Vec<_>) = files_below(dir, "", Self::allows)?
            .into_iter()
            .partition(|(path, kind)| kind.is_file() && Self::allows(path));
        let mut scan = Scan::default();
        scan.others.extend(others.into_iter().map(|(path, _)| path));
        let room = AtomicU64::new(room);
        let read = |(path, _): &(String, _)| read_within(&dir.join(path), &room);
        let found = threads::map(&regular, threads::for_files(regular.len()), read);
        for ((path, _), found) in regular.into_iter().zip(found) {
            // A name that is not UTF-8 is not found again.
            let Some(ReadFile { octets, is_executable }) = found? else {
                scan.others.push(path);
                continue;
            };
            scan.files.executables.extend(is_executable.then(|| path.clone()));
            scan.files.files.insert(path, octets.into());
        }
        scan.others.sort();
        Ok(scan)
    }

    /// Makes `dir` hold these files and **no other**. The caller keeps other writers away.
    ///
    /// A crash leaves the old folder, the new one, or where folders cannot be exchanged, a mix.
    pub fn replace(&self, dir: &Path) -> Result<(), Error> {
        require_no_link(dir)?;
        switch::replace(dir, &self.files, &self.executables).map_err(Error::io("write", dir))
    }

    /// As [`scan`](Self::scan) for the one file at `file`, which the set calls `name`.
    pub fn scan_one(file: &Path, name: &str, room: u64) -> Result<Scan, Error> {
        let mut scan = Scan::default();
        match file.symlink_metadata() {
            Err(_) => {}
            Ok(found) if !found.is_file() || found.len() > room => scan.others.push(name.into()),
            Ok(found) => {
                scan.files.insert(name.into(), read_found(file, room)?.into())?;
                scan.files.executables.extend(access::is_executable(&found).then(|| name.into()));
            }
        }
        Ok(scan)
    }

    /// Makes `file` its file `name`, in one step.
    pub fn replace_one(&self, name: &str, file: &Path) -> Result<(), Error> {
        let own_name = file.file_name().unwrap_or_default().to_string_lossy();
        let executables =
            BTreeSet::from_iter(self.executables.get(name).map(|_| own_name.to_string()));
        let write = || {
            let mut writer = Writer::in_place(parent(file), 1)?.with_modes(Some(&executables));
            writer.write(&own_name, &self.files.get(name).ok_or(io::ErrorKind::NotFound)?[..])?;
            writer.finish()
        };
        write().map_err(Error::io("write", file))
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
        let below =
            self.files.range(start.clone()..).map_while(|(path, _)| path.strip_prefix(&start));
        Ok(below.filter(|name| !name.contains('/')).map(String::from).collect())
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        match self.files.get(path) {
            Some(octets) if octets.len() as u64 > limit => {
                Err(Error::TooLarge { path: path.into(), limit })
            }
            Some(octets) => Ok(octets.clone()),
            None => Err(Error::io("read", Path::new(path))(io::ErrorKind::NotFound.into())),
        }
    }

    fn is_executable(&self, path: &str) -> bool {
        self.executables.contains(path)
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
