//! Opening files that may turn out to be pipes or devices.

use std::fs::{self, File};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use npamp_os::files::without_waiting;
use npamp_wire::Printable;

use crate::Error;
use crate::error::shown;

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

/// How long a wait lasts before it is logged.
pub(crate) const PATIENCE: Duration = Duration::from_millis(500);
