//! Reading one file, up to a limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;
use crate::error::shown;

/// Reads a file, unless it has more than `limit` octets.
pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let file = File::open(path).map_err(Error::io("read", path))?;
    let mut octets = Vec::new();
    read_into(&mut octets, file, path, limit)?;
    Ok(octets)
}

fn read_into(octets: &mut Vec<u8>, file: File, path: &Path, limit: u64) -> Result<(), Error> {
    let failed = Error::io("read", path);
    let too_large = || Error::TooLarge { path: shown(path.display()), limit };
    let len = file.metadata().map_err(&failed)?.len();
    if len > limit {
        return Err(too_large());
    }
    octets.reserve_exact(len as usize);
    // A pipe has no length, and a file may grow.
    file.take(limit.saturating_add(1)).read_to_end(octets).map_err(&failed)?;
    if octets.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(())
}
