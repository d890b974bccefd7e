//! Reading files and folders, within limits, though any may turn out to be a pipe or a device.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry, File, FileType};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use npamp_model::path;
use npamp_os::files::without_waiting;
use npamp_wire::Printable;
use zeroize::Zeroizing;

use crate::Error;
use crate::error::shown;

/// Reads a file, unless it has more than `limit` octets. It waits for a pipe, and logs that.
pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    announcing_wait(path, || {
        let file = File::open(path).map_err(Error::io("read", path))?;
        read_all(file, path, limit)
    })
}

/// As [`read_file`], for a file that the user did not name. Only a regular file will do.
pub(crate) fn read_found(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    read_all(open_found(path)?, path, limit)
}

/// As [`read_found`], for a file that may be absent.
pub(crate) fn read_if_present(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, Error> {
    match read_found(path, limit) {
        Ok(octets) => Ok(Some(octets)),
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) struct ReadFile {
    pub(crate) octets: Vec<u8>,
    pub(crate) is_executable: bool,
}

/// Reads one of many files that share `room`. `None` if it has gone, is no regular file, or does not fit.
pub(crate) fn read_within(path: &Path, room: &AtomicU64) -> Result<Option<ReadFile>, Error> {
    let failed = Error::io("read", path);
    let file = match without_waiting().read(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.map_err(&failed)?,
    };
    let found = file.metadata().map_err(&failed)?;
    let take = |left: u64| left.checked_sub(found.len());
    if !found.is_file() || room.fetch_update(Relaxed, Relaxed, take).is_err() {
        return Ok(None);
    }
    // One octet more shows a file that holds more than its size says.
    let limit = found.len().saturating_add(1);
    let mut octets = Vec::with_capacity(limit as usize);
    file.take(limit).read_to_end(&mut octets).map_err(&failed)?;
    let is_whole = octets.len() as u64 <= found.len();
    let is_executable = npamp_os::access::is_executable(&found);
    Ok(is_whole.then_some(ReadFile { octets, is_executable }))
}

/// As [`read_file`], into a buffer that is wiped and never grows, since growing leaves a copy.
pub(crate) fn read_secret(
    file: File,
    path: &Path,
    limit: usize,
) -> Result<Zeroizing<Vec<u8>>, Error> {
    let mut buffer = Zeroizing::new(vec![0; limit + 1]);
    let mut len = 0;
    while len <= limit {
        match (&file).read(&mut buffer[len..]) {
            Ok(0) => {
                buffer.truncate(len);
                return Ok(buffer);
            }
            Ok(count) => len += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::io("read", path)(error)),
        }
    }
    Err(Error::TooLarge { path: shown(path.display()), limit: limit as u64 })
}

fn read_all(file: File, path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let failed = Error::io("read", path);
    let too_large = || Error::TooLarge { path: shown(path.display()), limit };
    let len = file.metadata().map_err(&failed)?.len();
    if len > limit {
        return Err(too_large());
    }
    let mut octets = Vec::with_capacity(len as usize);
    // A pipe has no length, and a file may grow.
    file.take(limit.saturating_add(1)).read_to_end(&mut octets).map_err(&failed)?;
    if octets.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(octets)
}

/// Opens a file that was found in a folder, to read it. It never waits.
pub(crate) fn open_found(path: &Path) -> Result<File, Error> {
    let opened = without_waiting().read(true).open(path);
    require_regular(opened.map_err(Error::io("read", path))?, path)
}

pub(crate) fn require_regular(file: File, path: &Path) -> Result<File, Error> {
    let found = file.metadata().map_err(Error::io("read", path))?;
    if !found.is_file() {
        return Err(Error::NotAFile { path: shown(path.display()) });
    }
    Ok(file)
}

/// Whether `path` leads to something that is there, and is no regular file.
pub(crate) fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// Runs `work` on a path that the user named, and says so if a pipe or a device keeps it waiting.
pub(crate) fn announcing_wait<T>(path: &Path, work: impl FnOnce() -> T) -> T {
    if !is_special(path) {
        return work();
    }
    let (done, is_done) = mpsc::channel::<()>();
    let announce = move || {
        if is_done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            let path = Printable(shown(path.display()));
            tracing::info!("waiting for the other end of {path}, which is a pipe or a device");
        }
    };
    thread::scope(|scope| {
        // Without a thread the wait is only silent.
        let _ = thread::Builder::new().spawn_scoped(scope, announce);
        let outcome = work();
        drop(done);
        outcome
    })
}

/// What a listing holds. A link counts as what it leads to.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Kind {
    Files,
    /// Those that are not hidden.
    Subfolders,
    AllSubfolders,
}

/// The sorted names in `dir`, or `None` if there is no such folder.
pub(crate) fn names(dir: &Path, kind: Kind) -> io::Result<Option<Vec<String>>> {
    let Some(entries) = entries(dir)? else { return Ok(None) };
    let mut names = Vec::new();
    for entry in entries {
        let Ok(name) = entry.file_name().into_string() else { continue };
        let Ok(found) = followed_type(&entry) else { continue };
        let is_wanted = match kind {
            Kind::Files => found.is_file(),
            Kind::AllSubfolders => found.is_dir(),
            Kind::Subfolders => found.is_dir() && !name.starts_with('.'),
        };
        if is_wanted {
            names.push(name);
        }
    }
    names.sort();
    Ok(Some(names))
}

/// Everything in `dir`, or `None` if there is no such folder.
pub(crate) fn entries(dir: &Path) -> io::Result<Option<Vec<DirEntry>>> {
    match fs::read_dir(dir) {
        Ok(entries) => entries.collect::<io::Result<_>>().map(Some),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// All that is below `dir/top`, by path, but the folders that it `enters`. It follows no link.
pub(crate) fn files_below(
    dir: &Path,
    top: &str,
    enters: impl Fn(&str) -> bool,
) -> Result<BTreeMap<String, FileType>, Error> {
    let mut files = BTreeMap::new();
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        let full = dir.join(&folder);
        for entry in entries(&full).map_err(Error::io("list", &full))?.unwrap_or_default() {
            let path = path::join(&folder, &entry.file_name().to_string_lossy());
            let kind = entry.file_type().map_err(Error::io("read", &entry.path()))?;
            if kind.is_dir() && enters(&path) {
                folders.push(path);
            } else {
                files.insert(path, kind);
            }
        }
    }
    Ok(files)
}

pub(crate) fn is_not_git(path: &str) -> bool {
    path::split(path).1 != ".git"
}

/// The folder that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(dir) if !dir.as_os_str().is_empty() => dir,
        _ => Path::new("."),
    }
}

/// Whether `path` is a folder, and no link to one.
pub(crate) fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

pub(crate) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| npamp_os::access::is_executable(&found))
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
        || cfg!(windows) && error.kind() == ErrorKind::InvalidFilename
}

fn followed_type(entry: &DirEntry) -> io::Result<FileType> {
    let kind = entry.file_type()?;
    if !kind.is_symlink() {
        return Ok(kind);
    }
    Ok(fs::metadata(entry.path())?.file_type())
}

/// How long a wait lasts before it is logged.
pub(crate) const PATIENCE: Duration = Duration::from_millis(500);
