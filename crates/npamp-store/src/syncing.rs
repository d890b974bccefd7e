//! Making many files durable with one flush.

/// Syncing a whole file system, which takes one flush of the disk.
#[cfg(target_os = "linux")]
pub(crate) mod whole {
    use std::fs::File;
    use std::io;

    /// On some file systems, FUSE among them, `syncfs` succeeds without making anything durable.
    pub(crate) fn is_reliable(handle: &File) -> bool {
        const EXT4: u32 = 0xEF53;
        const XFS: u32 = 0x5846_5342;
        const BTRFS: u32 = 0x9123_683E;
        let Ok(found) = rustix::fs::fstatfs(handle) else { return false };
        matches!(found.f_type as u32, EXT4 | XFS | BTRFS)
    }

    pub(crate) fn sync(handle: &File) -> io::Result<()> {
        Ok(rustix::fs::syncfs(handle)?)
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) mod whole {
    use std::fs::File;
    use std::io;

    pub(crate) fn is_reliable(_: &File) -> bool {
        false
    }

    pub(crate) fn sync(_: &File) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Syncing a file system also waits for other programs' writes, so a small tree is synced file by file.
pub(crate) const MAX_SINGLE_SYNCS: usize = 64;
