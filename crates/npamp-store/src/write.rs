//! Writing a file so that a crash or a full disk leaves the old content or the new.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::Error;
use crate::open::announcing_wait;

/// Replaces a file in one step. An existing one keeps its permissions and the links to it.
pub fn write_file(path: &Path, octets: &[u8]) -> Result<(), Error> {
    replace(path, octets).map_err(Error::io("write", path))
}

/// Creates a whole file, or fails if there is one.
pub(crate) fn create_file(path: &Path, octets: &[u8], mode: u32) -> Result<(), Error> {
    create(path, octets, mode).map_err(Error::io("create", path))
}

/// The folder that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(dir) if !dir.as_os_str().is_empty() => dir,
        _ => Path::new("."),
    }
}

fn replace(path: &Path, octets: &[u8]) -> io::Result<()> {
    let Ok(old) = fs::metadata(path) else {
        stage(path, octets, 0o666)?.persist(path)?;
        return Ok(());
    };
    if !old.is_file() {
        // A device or a pipe cannot be replaced.
        return announcing_wait(path, || fs::write(path, octets));
    }
    let target = path.canonicalize()?;
    let staged = stage(&target, octets, 0o600)?;
    staged.as_file().set_permissions(old.permissions())?;
    staged.persist(target)?;
    Ok(())
}

fn create(path: &Path, octets: &[u8], mode: u32) -> io::Result<()> {
    stage(path, octets, mode)?.persist_noclobber(path)?;
    File::open(parent(path))?.sync_all()
}

fn stage(path: &Path, octets: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".npamp-").permissions(Permissions::from_mode(mode));
    // The library's message names the temporary file, which the user never chose.
    let plain = |error: io::Error| fs::metadata(parent(path)).err().unwrap_or(error.kind().into());
    let mut staged = builder.tempfile_in(parent(path)).map_err(plain)?;
    staged.as_file_mut().write_all(octets)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}
