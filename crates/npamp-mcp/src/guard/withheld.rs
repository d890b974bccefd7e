//! What the guard has kept from the host, until the operator has it for review.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};

use crate::item::{Definition, Item, Kind};

#[derive(Default)]
pub(super) struct Withheld {
    /// What the latest listings lost.
    items: BTreeSet<Item>,
    /// Whether the host has a list of tools that says nothing of it.
    is_host_unaware: bool,
    untaken: Vec<Definition>,
    /// Each definition is handed over once.
    known: HashSet<u64>,
    hasher: RandomState,
}

impl Withheld {
    pub(super) fn add(&mut self, definition: Definition) {
        if self.items.len() < MAX_KNOWN {
            self.items.insert(definition.item.clone());
        }
        if self.known.len() < MAX_KNOWN && self.known.insert(self.hasher.hash_one(&definition)) {
            self.untaken.push(definition);
        }
    }

    pub(super) fn start_again(&mut self, kind: Kind) {
        self.items.retain(|item| item.kind != kind);
    }

    pub(super) fn has(&self, item: &Item) -> bool {
        self.items.contains(item)
    }

    /// The host gets a list of tools. It says whether that must tell of something withheld.
    pub(super) fn tell(&mut self) -> bool {
        self.is_host_unaware = self.items.is_empty();
        !self.items.is_empty()
    }

    /// Whether the host should list its tools again, to be told. It says so once.
    pub(super) fn take_untold(&mut self) -> bool {
        !self.items.is_empty() && std::mem::take(&mut self.is_host_unaware)
    }

    pub(super) fn take(&mut self) -> Vec<Definition> {
        std::mem::take(&mut self.untaken)
    }

    /// Another catalog is in force.
    pub(super) fn forget(&mut self) {
        self.items.clear();
        self.known.clear();
    }
}

const MAX_KNOWN: usize = 10_000;
