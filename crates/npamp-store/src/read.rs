//! Reading one file, up to a limit.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use zeroize::Zeroizing;

use crate::Error;
use crate::error::shown;
use crate::open::{announcing_wait, open_found};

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
