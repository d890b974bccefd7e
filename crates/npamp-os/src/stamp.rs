//! What shows that a file or a folder has changed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// What a file or a folder was like at one moment.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Stamp {
    inode: u64,
    len: u64,
    /// The status change time, which no program can set.
    changed: Duration,
}

impl Stamp {
    /// File times move in steps of at most this, so two writes within one can share a stamp.
    pub const TICK: Duration = Duration::from_millis(20);
    /// The stamp of whatever `path` leads to, if anything.
    pub fn of(path: &Path) -> Option<Self> {
        let found = fs::metadata(path).ok()?;
        let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        Some(Self { inode: found.ino(), len: found.len(), changed })
    }

    /// Whether a write right now could leave the stamp as it is.
    pub fn is_recent(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        now.abs_diff(self.changed) < Self::TICK
    }
}
