//! Naming, opening, creating and renaming files.

use std::path::{MAIN_SEPARATOR, Path};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use crate::platform::files::*;

/// Who may read something new. The user's own defaults restrict it further.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Readers {
    /// Only this user.
    Owner,
    /// Only this user, until it has [inherited](crate::access::inherit) from the file that it replaces.
    Heir,
    /// Everyone.
    Anyone,
}

/// `path` with `/` between its names, as every system reads it and as listings and projects have it.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// What a file or a folder was like at one moment.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Stamp {
    id: FileId,
    len: u64,
    changed: Duration,
}

impl Stamp {
    /// File times move in steps of at most this, so two writes within one can share a stamp.
    pub const TICK: Duration = Duration::from_millis(20);

    /// The stamp of whatever `path` leads to, if anything.
    pub fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        Some(Self { id: FileId::of(&found), len: found.len(), changed: changed_at(&found) })
    }

    /// Whether a write right now could leave the stamp as it is.
    pub fn is_recent(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        now.abs_diff(self.changed) < Self::TICK
    }
}
