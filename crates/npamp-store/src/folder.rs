//! A local folder as a tree of files.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry, File, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;

use crate::cause::Cause;
use crate::error::shown;
use crate::lock::{DEFAULT_TIMEOUT, LOCK, is_read_only, lock, lock_read_only};
use crate::marker::MARKER;
use crate::open::is_special;
use crate::read::read_found;
use crate::stamp::Stamp;
use crate::{Error, Files, read_file};

/// A local folder. It remembers what it read, so [`Files::check_unchanged`] also finds later edits.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    timeout: Duration,
    stamps: BTreeMap<String, Option<Stamp>>,
}

impl Folder {
    /// The folder at `root`, of which nothing has been read.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), timeout: DEFAULT_TIMEOUT, stamps: BTreeMap::new() }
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

    /// Gives up with [`Error::TimedOut`] after waiting this long for its [`lock`](Self::lock). The default is ten minutes.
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
    pub fn lock(&self) -> Result<File, Error> {
        match lock(&self.path(LOCK), self.timeout) {
            Err(Error::Io { cause, .. }) if is_read_only(&cause) => {
                lock_read_only(&self.path(""), self.timeout)
            }
            outcome => outcome,
        }
    }

    /// The names of the subfolders that are not hidden, sorted. A folder that npamp stored has
    /// none, since they hold its sources or the operator's own files.
    pub fn subfolders(&mut self) -> Result<Vec<String>, Error> {
        let mut names = self.names("", FileType::is_dir)?;
        if self.path(MARKER).exists() {
            return Ok(Vec::new());
        }
        names.retain(|name| !name.starts_with('.'));
        Ok(names)
    }

    fn names(&mut self, dir: &str, wanted: fn(&FileType) -> bool) -> Result<Vec<String>, Error> {
        let path = self.remember(dir);
        names(&path, wanted).map_err(Error::io("list", &path))
    }

    fn path(&self, path: &str) -> PathBuf {
        match path {
            "" if self.root.as_os_str().is_empty() => ".".into(),
            "" => self.root.clone(),
            _ => self.root.join(path),
        }
    }

    fn remember(&mut self, path: &str) -> PathBuf {
        let full = self.path(path);
        self.stamps
            .entry(path.to_owned())
            .or_insert_with(|| Stamp::of(&full).inspect(Stamp::settle));
        full
    }
}

impl Files for Folder {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        self.names(dir, FileType::is_file)
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        read_found(&self.remember(path), limit).map(Bytes::from)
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

    fn contains(&self, path: &str) -> bool {
        let Ok(root) = self.path("").canonicalize() else { return false };
        let Ok(file) = self.path(path).canonicalize() else { return false };
        file.starts_with(root)
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        // In reverse, so that a file is named before its folder.
        for (path, seen) in self.stamps.iter().rev() {
            if Stamp::of(&self.path(path)) != *seen {
                return Err(Error::Unstable(self.show(path)));
            }
        }
        Ok(())
    }
}

fn names(dir: &Path, wanted: fn(&FileType) -> bool) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(dir) {
        Ok(entries) => entries,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        Err(error) => return Err(error),
    };
    let mut names = Vec::new();
    for entry in entries {
        let entry = entry?;
        if followed_type(&entry).is_ok_and(|kind| wanted(&kind)) {
            names.extend(entry.file_name().into_string());
        }
    }
    names.sort();
    Ok(names)
}

fn followed_type(entry: &DirEntry) -> io::Result<FileType> {
    let kind = entry.file_type()?;
    if !kind.is_symlink() {
        return Ok(kind);
    }
    Ok(fs::metadata(entry.path())?.file_type())
}
