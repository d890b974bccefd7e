//! Taking turns with other processes, by locking a file of our own.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use npamp_os::files::{is_named, stand_in_for_lock, without_waiting_or_link};
use npamp_wire::Printable;

use crate::Error;
use crate::error::shown;
use crate::read::{PATIENCE, parent, require_regular};

/// A lock that ends when this is dropped.
///
/// Closing its file is not enough: a child that was forked meanwhile has a copy of the descriptor.
#[derive(Debug)]
pub struct Locked(File);

impl Locked {
    /// Creates the file `path`, and locks it.
    pub(crate) fn file(path: &Path, timeout: Duration) -> Result<Self, Error> {
        wait(path, timeout, || {
            let file = match open_lockable(path, true) {
                Ok(file) => require_regular(file, path)?,
                // The folder was exchanged for its successor just now.
                Err(error) if error.kind() == ErrorKind::NotFound && parent(path).is_dir() => {
                    return Ok(None);
                }
                Err(error) => return Err(Error::io("lock", path)(error)),
            };
            try_lock(file, path).map_err(Error::io("lock", path))
        })
    }

    /// Locks the folder `dir` itself, and leaves no file in it.
    pub fn folder(dir: &Path, timeout: Duration) -> Result<Self, Error> {
        if let Some(file) = stand_in_for_lock(dir) {
            return Self::file(&file, timeout);
        }
        let failed = Error::io("lock", dir);
        wait(dir, timeout, || try_lock(File::open(dir).map_err(&failed)?, dir).map_err(&failed))
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// A lock whose file is removed when it ends.
pub(crate) struct PassingLock {
    path: PathBuf,
    _lock: Locked,
}

impl PassingLock {
    pub(crate) fn take(path: PathBuf, timeout: Duration) -> Result<Self, Error> {
        Ok(Self { _lock: Locked::file(&path, timeout)?, path })
    }
}

impl Drop for PassingLock {
    fn drop(&mut self) {
        // While it is still locked, so whoever locks it next sees that it has lost its name.
        let _ = fs::remove_file(&self.path);
    }
}

/// Opens a file for writing, which NFS needs to lock it, or else for reading. It follows no link.
pub(crate) fn open_lockable(path: &Path, create: bool) -> io::Result<File> {
    let mut options = without_waiting_or_link();
    options.read(true);
    match options.clone().write(true).create(create).open(path) {
        Err(error) if is_read_only(&error) => options.open(path).map_err(|_| error),
        outcome => outcome,
    }
}

/// Gives `file` back locked, unless another process has it or `path` no longer names it.
pub(crate) fn try_lock(file: File, path: &Path) -> io::Result<Option<File>> {
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(error)) => return Err(error),
    }
    Ok(is_named(&file, path)?.then_some(file))
}

pub(crate) fn is_read_only(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

fn wait(
    path: &Path,
    timeout: Duration,
    attempt: impl Fn() -> Result<Option<File>, Error>,
) -> Result<Locked, Error> {
    let started = Instant::now();
    let mut has_said = false;
    loop {
        if let Some(file) = attempt()? {
            return Ok(Locked(file));
        }
        let waited = started.elapsed();
        if waited >= timeout {
            return Err(Error::TimedOut { path: shown(path.display()), waited: timeout });
        }
        if waited >= PATIENCE && !has_said {
            let path = Printable(shown(path.display()));
            tracing::info!("waiting for the lock on {path}, which another command or pin holds");
            has_said = true;
        }
        std::thread::sleep(RETRY_INTERVAL);
    }
}

/// The file in a folder of documents by which its writers take turns.
pub(crate) const LOCK: &str = ".npamp-lock";
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const RETRY_INTERVAL: Duration = Duration::from_millis(5);
