//! Without inotify, the sweep alone finds a large catalog's changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) struct Hints;

impl Hints {
    pub(super) fn new(_: &Path) -> Self {
        Self
    }

    pub(super) fn is_stale(&self, _: &Path) -> bool {
        false
    }

    pub(super) fn lacks(&self, _: &str) -> bool {
        false
    }

    pub(super) fn watch(&mut self, _: &str, _: impl Iterator<Item = PathBuf>) {}

    pub(super) fn forget(&mut self, _: &str) {}

    pub(super) fn take(&mut self) -> BTreeSet<String> {
        BTreeSet::new()
    }
}
