//! Reading a tree of files, and noticing that it changed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use crate::Error;

/// A tree of files that a [`Loader`](crate::Loader) reads. Paths have `/` separators.
pub trait Files {
    /// The names of the files in `dir`, sorted. The top is `""`, and an absent folder has none.
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error>;

    /// A file's octets, unless it has more than `limit`.
    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error>;

    /// How messages name `path`.
    fn show(&self, path: &str) -> String;

    /// Whether `path` stays inside the tree once links are followed.
    fn contains(&self, _path: &str) -> bool {
        true
    }

    /// Fails if anything listed or read has changed since.
    fn check_unchanged(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// A local folder. It remembers what it read, so [`Files::check_unchanged`] also finds later edits.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    stamps: BTreeMap<String, Option<Stamp>>,
}

/// The inode, length and status change time, which no program can set.
type Stamp = (u64, u64, Duration);

impl Folder {
    /// The folder at `root`, of which nothing has been read.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), stamps: BTreeMap::new() }
    }

    /// The folder that `path` names or is in, and the file's name if it names a file.
    pub fn holding(path: &Path) -> Result<(Self, Option<String>), Error> {
        if fs::metadata(path).map_err(Error::io("read", path))?.is_dir() {
            return Ok((Self::new(path), None));
        }
        let name = path.file_name().and_then(|name| name.to_str());
        let name = name.ok_or_else(|| Error::invalid(path.display(), "its name is not UTF-8"))?;
        Ok((Self::new(path.parent().unwrap_or(path)), Some(name.to_owned())))
    }

    /// The folder's path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Makes other processes that lock the folder wait, until the handle is dropped.
    pub fn lock(&self) -> Result<File, Error> {
        crate::write::lock(&self.path(""))
    }

    /// The names of the subfolders that are not hidden, sorted.
    pub fn subfolders(&mut self) -> Result<Vec<String>, Error> {
        let mut names = self.names("", fs::FileType::is_dir)?;
        names.retain(|name| !name.starts_with('.'));
        Ok(names)
    }

    fn names(
        &mut self,
        dir: &str,
        wanted: fn(&fs::FileType) -> bool,
    ) -> Result<Vec<String>, Error> {
        let path = self.remember(dir);
        let entries = match fs::read_dir(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Vec::new());
            }
            entries => entries.map_err(Error::io("list", &path))?,
        };
        let mut names = Vec::new();
        for entry in entries {
            let entry = entry.map_err(Error::io("list", &path))?;
            let kind = entry.file_type().and_then(|kind| match kind.is_symlink() {
                true => fs::metadata(entry.path()).map(|target| target.file_type()),
                false => Ok(kind),
            });
            if kind.is_ok_and(|kind| wanted(&kind)) {
                names.extend(entry.file_name().into_string());
            }
        }
        names.sort();
        Ok(names)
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
        self.stamps.entry(path.to_owned()).or_insert_with(|| {
            // File times move in ticks. After the tick of the last write, any other one shows.
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            let found = stamp(&full);
            if let Some((.., changed)) = found {
                std::thread::sleep(TICK.saturating_sub(now.abs_diff(changed)));
            }
            found
        });
        full
    }
}

impl Files for Folder {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        self.names(dir, fs::FileType::is_file)
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        read_file(&self.remember(path), limit).map(Bytes::from)
    }

    fn show(&self, path: &str) -> String {
        self.path(path).display().to_string()
    }

    fn contains(&self, path: &str) -> bool {
        let [root, file] = ["", path].map(|path| self.path(path).canonicalize().ok());
        root.zip(file).is_some_and(|(root, file)| file.starts_with(root))
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        let changed = self.stamps.iter().rfind(|(path, seen)| stamp(&self.path(path)) != **seen);
        changed.map_or(Ok(()), |(path, _)| Err(Error::Unstable(self.show(path))))
    }
}

/// Reads a file, unless it has more than `limit` octets.
pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let failed = Error::io("read", path);
    let too_large = || Error::TooLarge { path: path.display().to_string(), limit };
    let file = File::open(path).map_err(&failed)?;
    let len = file.metadata().map_err(&failed)?.len();
    if len > limit {
        return Err(too_large());
    }
    let mut octets = Vec::with_capacity(len as usize);
    file.take(limit.saturating_add(1)).read_to_end(&mut octets).map_err(&failed)?;
    if octets.len() as u64 > limit { Err(too_large()) } else { Ok(octets) }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let found = fs::metadata(path).ok()?;
    let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
    Some((found.ino(), found.len(), changed))
}

const TICK: Duration = Duration::from_millis(20);
