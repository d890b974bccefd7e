//! Giving a new file or folder the owner and mode of the one that it replaces.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

/// Whether a file can be marked as executable.
pub const HAS_MODES: bool = true;

/// Only root can give a file away. Anyone else keeps the group if they are in it.
pub fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
    if fchown(new, Some(old.uid()), Some(old.gid())).is_err() {
        let _ = fchown(new, None, Some(old.gid()));
    }
    // New content must not run with its owner's rights.
    let mut mode = old.mode() & if old.is_dir() { 0o7777 } else { 0o777 };
    if new.metadata()?.gid() != old.gid() {
        mode = for_another_group(mode);
    }
    new.set_permissions(Permissions::from_mode(mode))
}

/// Whether its owner may run the file, which is what git records.
pub fn is_executable(found: &Metadata) -> bool {
    found.mode() & 0o100 != 0
}

/// Lets whoever may read `file` run it, or lets nobody.
pub fn set_executable(file: &File, is_executable: bool) -> io::Result<()> {
    let before = file.metadata()?.mode() & 0o777;
    let runners = if is_executable { (before & 0o444) >> 2 } else { 0 };
    let after = before & !0o111 | runners;
    if after == before { Ok(()) } else { file.set_permissions(Permissions::from_mode(after)) }
}

/// Lets this user fill and empty `folder`. It gives the permissions to put back, if it changed them.
pub fn open_to_owner(folder: &Path) -> io::Result<Option<Permissions>> {
    const OWNER_ALL: u32 = 0o700;
    let before = folder.metadata()?.permissions();
    if before.mode() & OWNER_ALL == OWNER_ALL {
        return Ok(None);
    }
    std::fs::set_permissions(folder, Permissions::from_mode(before.mode() | OWNER_ALL))?;
    Ok(Some(before))
}

/// `mode`, giving the group no more than it gives everyone.
fn for_another_group(mode: u32) -> u32 {
    let everyone = mode & 0o007;
    let denied = 0o070 & !(everyone << 3);
    mode & !denied
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_group_that_was_not_chosen_gains_nothing() {
        assert_eq!([0o640, 0o664, 0o604].map(super::for_another_group), [0o600, 0o644, 0o604]);
    }
}
