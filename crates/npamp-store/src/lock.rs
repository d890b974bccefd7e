//! Taking turns with other processes.

use std::fs::File;
use std::path::Path;

use crate::Error;

/// Waits for an exclusive lock on `path`, which ends with the returned handle or the process.
pub(crate) fn lock(path: &Path) -> Result<File, Error> {
    let failed = Error::io("lock", path);
    let file = File::open(path).map_err(&failed)?;
    file.lock().map_err(&failed)?;
    Ok(file)
}
