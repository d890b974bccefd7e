//! The entries most recently used, within a limit on their octets.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use npamp_cc_doc::Bundle;

type Name = Option<String>;

pub(super) struct Cache {
    limit: u64,
    size: u64,
    clock: u64,
    entries: HashMap<Name, (u64, Cached)>,
    by_use: BTreeMap<u64, Name>,
}

#[derive(Clone)]
pub(super) struct Cached {
    /// The listing's version when it was loaded.
    pub(super) version: String,
    pub(super) bundle: Arc<Bundle>,
}

impl Cache {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, size: 0, clock: 0, entries: HashMap::new(), by_use: BTreeMap::new() }
    }

    pub(super) fn get(&mut self, name: &Name) -> Option<Cached> {
        let cached = self.remove(name)?;
        self.insert(name.clone(), cached.clone());
        Some(cached)
    }

    /// An entry larger than the whole limit is not kept, and evicts nothing.
    pub(super) fn insert(&mut self, name: Name, cached: Cached) {
        self.remove(&name);
        let size = cached.bundle.size();
        if size > self.limit {
            return;
        }
        while self.size + size > self.limit
            && let Some((_, oldest)) = self.by_use.pop_first()
        {
            self.remove(&oldest);
        }
        (self.size, self.clock) = (self.size + size, self.clock + 1);
        self.by_use.insert(self.clock, name.clone());
        self.entries.insert(name, (self.clock, cached));
    }

    fn remove(&mut self, name: &Name) -> Option<Cached> {
        let (used, cached) = self.entries.remove(name)?;
        self.by_use.remove(&used);
        self.size -= cached.bundle.size();
        Some(cached)
    }
}
