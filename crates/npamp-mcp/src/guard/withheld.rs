//! What the guard has kept from the host, until the operator has it for review.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};

use crate::item::{Definition, Kind};

#[derive(Default)]
pub(super) struct Withheld {
    /// Those of which the latest listing lost something.
    kinds: BTreeSet<Kind>,
    untaken: Vec<Definition>,
    /// Each definition is handed over once.
    known: HashSet<u64>,
    hasher: RandomState,
}

impl Withheld {
    pub(super) fn add(&mut self, definition: Definition) {
        self.kinds.insert(definition.item.kind);
        if self.known.len() < MAX_KNOWN && self.known.insert(self.hasher.hash_one(&definition)) {
            self.untaken.push(definition);
        }
    }

    pub(super) fn start_again(&mut self, kind: Kind) {
        self.kinds.remove(&kind);
    }

    pub(super) fn is_any(&self) -> bool {
        !self.kinds.is_empty()
    }

    pub(super) fn take(&mut self) -> Vec<Definition> {
        std::mem::take(&mut self.untaken)
    }

    /// Another catalog is in force.
    pub(super) fn forget(&mut self) {
        self.kinds.clear();
        self.known.clear();
    }
}

const MAX_KNOWN: usize = 10_000;
