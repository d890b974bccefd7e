//! The entries most recently used, within a limit on their octets.

use std::sync::Arc;

use lru::LruCache;
use npamp_cc_doc::Bundle;

pub(super) struct Cache {
    limit: u64,
    size: u64,
    entries: LruCache<Option<String>, Cached>,
}

#[derive(Clone)]
pub(super) struct Cached {
    /// The listing's version when it was loaded.
    pub(super) version: String,
    pub(super) bundle: Arc<Bundle>,
}

impl Cache {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, size: 0, entries: LruCache::unbounded() }
    }

    pub(super) fn get(&mut self, name: &Option<String>) -> Option<Cached> {
        self.entries.get(name).cloned()
    }

    pub(super) fn remove(&mut self, name: &Option<String>) {
        if let Some(removed) = self.entries.pop(name) {
            self.size -= removed.bundle.size();
        }
    }

    /// An entry larger than the whole limit is not kept, and evicts nothing.
    pub(super) fn insert(&mut self, name: Option<String>, cached: Cached) {
        self.remove(&name);
        if cached.bundle.size() > self.limit {
            return;
        }
        self.size += cached.bundle.size();
        self.entries.put(name, cached);
        while self.size > self.limit
            && let Some((_, oldest)) = self.entries.pop_lru()
        {
            self.size -= oldest.bundle.size();
        }
    }
}
