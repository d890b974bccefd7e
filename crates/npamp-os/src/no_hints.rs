//! Without inotify, the sweep alone finds a large catalog's changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// It never has any.
pub struct Hints;

#[expect(missing_docs, reason = "each does nothing")]
impl Hints {
    pub fn new(_: &Path) -> Self {
        Self
    }

    pub fn is_stale(&self, _: &Path) -> bool {
        false
    }

    pub fn lacks(&self, _: &str) -> bool {
        false
    }

    pub fn watch(&mut self, _: &str, _: impl Iterator<Item = PathBuf>) {}

    pub fn forget(&mut self, _: &str) {}

    pub fn take(&mut self) -> BTreeSet<String> {
        BTreeSet::new()
    }
}
