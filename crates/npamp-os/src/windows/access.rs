//! Windows has no modes, and a new file takes its rights from its folder.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::path::Path;

/// Whether a file can be marked as executable.
pub const HAS_MODES: bool = false;

/// It does nothing.
pub fn inherit(_new: &File, _old: &Metadata) -> io::Result<()> {
    Ok(())
}

/// Never.
pub fn is_executable(_found: &Metadata) -> bool {
    false
}

/// It does nothing.
pub fn set_executable(_file: &File, _is_executable: bool) -> io::Result<()> {
    Ok(())
}

/// It does nothing, since a folder that is marked as read-only can be filled all the same.
pub fn open_to_owner(_folder: &Path) -> io::Result<Option<Permissions>> {
    Ok(None)
}
