//! Making many files durable with one flush.

use std::fs::File;
use std::{io, thread};

/// Syncs each file. Many go side by side, so that the file system can flush once for several.
pub fn each(files: &[File]) -> io::Result<()> {
    let in_turn = |share: &[File]| share.iter().try_for_each(crate::files::sync_open);
    if files.len() <= THREADS {
        return in_turn(files);
    }
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for share in files.chunks(files.len().div_ceil(THREADS)) {
            match thread::Builder::new().spawn_scoped(scope, move || in_turn(share)) {
                Ok(thread) => threads.push(thread),
                Err(_) => in_turn(share)?,
            }
        }
        threads.into_iter().try_for_each(|thread| {
            thread.join().unwrap_or_else(|_| Err(io::Error::other("a sync did not end")))
        })
    })
}

/// Syncing a whole file system, which takes one flush of the disk.
#[cfg(target_os = "linux")]
pub mod whole {
    use std::fs::File;
    use std::io;

    /// On some file systems, FUSE among them, `syncfs` succeeds without making anything durable.
    pub fn is_reliable(handle: &File) -> bool {
        const EXT4: u32 = 0xEF53;
        const XFS: u32 = 0x5846_5342;
        const BTRFS: u32 = 0x9123_683E;
        let Ok(found) = rustix::fs::fstatfs(handle) else { return false };
        matches!(found.f_type as u32, EXT4 | XFS | BTRFS)
    }

    /// Syncs the file system that has this file.
    pub fn sync(handle: &File) -> io::Result<()> {
        Ok(rustix::fs::syncfs(handle)?)
    }
}

/// Other systems cannot sync a whole file system.
#[cfg(not(target_os = "linux"))]
pub mod whole {
    use std::fs::File;
    use std::io;

    /// Never.
    pub fn is_reliable(_: &File) -> bool {
        false
    }

    /// Syncs the file system that has this file.
    pub fn sync(_: &File) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Syncing a file system also waits for other programs' writes, so a small tree is synced file by file.
pub const MAX_SINGLE_SYNCS: usize = 64;
const THREADS: usize = 8;

#[cfg(all(test, unix))]
mod tests {
    use std::os::fd::OwnedFd;

    use super::*;

    #[test]
    fn one_file_that_cannot_be_synced_fails_them_all() {
        for count in [1, THREADS + 1, MAX_SINGLE_SYNCS] {
            let mut files: Vec<_> = (1..count).map(|_| tempfile::tempfile().unwrap()).collect();
            each(&files).unwrap();
            files.push(OwnedFd::from(io::pipe().unwrap().1).into());
            assert!(each(&files).is_err(), "{count}");
        }
    }
}
