//! What the server is known to offer of the approved tools.

use std::collections::HashSet;
use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct Offer {
    /// Counts the times that all was forgotten. A listing that spans one proves nothing.
    epoch: u64,
    seen: Sightings,
    /// When a whole listing last ended.
    listed: Option<Instant>,
}

/// Names of approved tools. One that a listing has twice can be in both.
#[derive(Default)]
pub(super) struct Sightings {
    pub(super) same: HashSet<String>,
    pub(super) different: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Same,
    Different,
    Absent,
    Unknown,
}

impl Offer {
    pub(super) fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The tools, or what is approved, may have changed.
    pub(super) fn forget(&mut self) {
        *self = Self { epoch: self.epoch + 1, ..Self::default() };
    }

    /// No tool counts as checked, but those that differ still do.
    pub(super) fn doubt(&mut self) {
        self.listed = None;
    }

    /// The host starts a listing, which supersedes what earlier ones showed.
    pub(super) fn start_again(&mut self) {
        *self = Self { epoch: self.epoch, ..Self::default() };
    }

    /// Part of a listing can condemn a tool, but not clear it: a later page may have it again.
    pub(super) fn add_part(&mut self, part: Sightings) {
        self.seen.different.extend(part.different);
    }

    /// What the host was shown to differ stands, so a server gains nothing by telling us otherwise.
    pub(super) fn add_whole(&mut self, whole: Sightings, now: Instant) {
        self.seen.same = whole.same;
        self.seen.different.extend(whole.different);
        self.listed = Some(now);
    }

    pub(super) fn standing(&self, name: &str, now: Instant) -> Standing {
        if self.seen.different.contains(name) {
            return Standing::Different;
        }
        match self.listed {
            Some(listed) if now.saturating_duration_since(listed) > MAX_AGE => Standing::Unknown,
            Some(_) if self.seen.same.contains(name) => Standing::Same,
            Some(_) => Standing::Absent,
            None => Standing::Unknown,
        }
    }
}

/// Bounds the time for which a change goes unseen if the server does not announce it.
const MAX_AGE: Duration = Duration::from_mins(1);
