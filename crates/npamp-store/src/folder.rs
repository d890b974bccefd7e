//! A local folder as a tree of files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use npamp_model::path;
use npamp_os::files::{real_path, with_slashes};

use crate::commit::COMMIT;
use crate::error::{Cause, shown};
use crate::lock::{DEFAULT_TIMEOUT, LOCK, Locked, is_read_only};
use crate::marker::MARKER;
use crate::read::{self, Kind, is_special, read_found};
use crate::seen::{Look, Reading, SeenFile, SeenListing};
use crate::{Error, Files, NameFilter, read_file};

/// A local folder. It remembers what it read, so [`Files::check_unchanged`] also finds later edits.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    timeout: Duration,
    /// A check notes here what it need not compare again.
    seen: Mutex<Seen>,
    has_paused: bool,
}

#[derive(Debug, Default)]
struct Seen {
    files: BTreeMap<String, SeenFile>,
    listings: BTreeMap<Listed, SeenListing>,
}

#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
struct Listed {
    dir: String,
    kind: Kind,
}

impl Folder {
    /// The folder at `root`, of which nothing has been read.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            timeout: DEFAULT_TIMEOUT,
            seen: Mutex::default(),
            has_paused: false,
        }
    }

    /// The folder that `path` names or is in, and the file's name if it names a file.
    pub fn holding(path: &Path) -> Result<(Self, Option<String>), Error> {
        let found = fs::metadata(path).map_err(Error::io("read", path))?;
        if found.is_dir() {
            return Ok((Self::new(path), None));
        }
        let Some(name) = path.file_name().and_then(|name| name.to_str()) else {
            return Err(Cause::NameNotUtf8.about(path.display()));
        };
        let folder = Self::new(path.parent().unwrap_or(path));
        Ok((folder, Some(name.to_owned())))
    }

    /// Gives up with [`Error::TimedOut`] after waiting this long for its [`lock`](Self::lock).
    /// The default is ten minutes.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The folder's path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Makes other processes that lock the folder wait, until the handle is dropped.
    ///
    /// The lock is on the empty file `.npamp-lock`, which stays in the folder.
    pub fn lock(&self) -> Result<Locked, Error> {
        match Locked::file(&self.path(LOCK), self.timeout) {
            Err(Error::Io { cause, .. }) if is_read_only(&cause) => {
                Locked::folder(&self.path(""), self.timeout)
            }
            outcome => outcome,
        }
    }

    /// The names of the subfolders that are not hidden, sorted. A folder that npamp stored has
    /// none, since they hold its sources or the operator's own files.
    pub fn subfolders(&mut self) -> Result<Vec<String>, Error> {
        let names = self.names("", Kind::Subfolders)?;
        if self.path(MARKER).exists() {
            return Ok(Vec::new());
        }
        Ok(names)
    }

    /// The folders that hold what has been read or listed.
    pub fn visited(&self) -> BTreeSet<PathBuf> {
        let seen = self.seen();
        let listed = seen.listings.iter().filter(|(_, listing)| listing.was_there());
        let listed = listed.map(|(listed, _)| &listed.dir[..]);
        let above_files = seen.files.keys().map(|path| path::split(path).0);
        listed.chain(above_files).map(|dir| self.path(dir)).collect()
    }

    fn names(&mut self, dir: &str, kind: Kind) -> Result<Vec<String>, Error> {
        let path = self.path(dir);
        let look = Look::at(&path);
        let outcome = read::names(&path, kind);
        let names = outcome.as_ref().ok().cloned().flatten();
        self.seen()
            .listings
            .entry(Listed { dir: dir.to_owned(), kind })
            .and_modify(SeenListing::widen)
            .or_insert(SeenListing::new(look, names));
        Ok(outcome.map_err(Error::io("list", &path))?.unwrap_or_default())
    }

    fn path(&self, path: &str) -> PathBuf {
        match path {
            "" if self.root.as_os_str().is_empty() => ".".into(),
            "" => self.root.clone(),
            _ => self.root.join(path),
        }
    }

    /// Whether `path` is there, and is reached with no link and no `..`. This costs one look for
    /// each of its names, where resolving it costs two more for each of the root's.
    fn is_plainly_inside(&self, path: &str) -> bool {
        let is_no_link =
            |step| fs::symlink_metadata(self.path(step)).is_ok_and(|found| !found.is_symlink());
        path.split('/').all(|name| !matches!(name, "" | "." | ".."))
            && path::folders_above(path).chain([path]).all(is_no_link)
    }

    /// Stamps a file. The first one that was written just now gets a moment to be finished.
    fn look_at_file(&mut self, path: &Path) -> Look {
        let mut look = Look::at(path);
        if look.is_recent && !self.has_paused {
            std::thread::sleep(npamp_os::Stamp::TICK);
            self.has_paused = true;
            look.is_recent = false;
        }
        look
    }

    fn check_listing(&self, listed: &Listed, listing: &mut SeenListing) -> Result<(), Error> {
        match listing.change(&self.path(&listed.dir), listed.kind) {
            Some(name) => Err(Error::Unstable(self.show(&path::join(&listed.dir, &name)))),
            None => Ok(()),
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Files for Folder {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        self.names(dir, Kind::Files)
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        let full = self.path(path);
        let look = self.look_at_file(&full);
        let outcome = read_found(&full, limit).map(Bytes::from);
        let reading = Reading { limit, octets: outcome.as_ref().ok().cloned() };
        self.seen().files.entry(path.to_owned()).or_insert(SeenFile::new(look, reading));
        outcome
    }

    fn read_named(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        let full = self.path(path);
        if is_special(&full) {
            // A pipe gives its octets once, so there is nothing to compare later.
            return read_file(&full, limit).map(Bytes::from);
        }
        self.read(path, limit)
    }

    fn show(&self, path: &str) -> String {
        shown(self.path(path).display())
    }

    fn is_executable(&self, path: &str) -> bool {
        read::is_executable(&self.path(path))
    }

    fn resolve(&self, path: &str) -> Option<String> {
        if self.is_plainly_inside(path) {
            return Some(path.to_owned());
        }
        Some(with_slashes(self.real_path(path)?.strip_prefix(self.real_path("")?).ok()?))
    }

    fn real_path(&self, path: &str) -> Option<PathBuf> {
        real_path(self.path(path)).ok()
    }

    fn folders(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        // Whoever asks this wants all that is there, and no listing could have such a name.
        let mut found = read::entries(&self.path(dir)).ok().flatten().into_iter().flatten();
        if let Some(entry) = found.find(|entry| entry.file_name().to_str().is_none()) {
            return Err(Cause::NameNotUtf8.about(entry.path().display()));
        }
        self.names(dir, Kind::AllSubfolders)
    }

    fn has_folder(&self, dir: &str) -> bool {
        self.path(dir).is_dir()
    }

    fn narrow(&mut self, dir: &str, names: NameFilter) {
        let listed = Listed { dir: dir.to_owned(), kind: Kind::Files };
        if let Some(listing) = self.seen().listings.get_mut(&listed) {
            listing.narrow(names);
        }
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        let mut seen = self.seen();
        // First, or a change in place could end between two checks that each pass.
        let commit = Listed { dir: COMMIT.to_owned(), kind: Kind::Files };
        if let Some(listing) = seen.listings.get_mut(&commit) {
            self.check_listing(&commit, listing)?;
        }
        for (path, file) in &mut seen.files {
            if file.has_changed(&self.path(path)) {
                return Err(Error::Unstable(self.show(path)));
            }
        }
        for (listed, listing) in &mut seen.listings {
            if *listed != commit {
                self.check_listing(listed, listing)?;
            }
        }
        Ok(())
    }
}
