//! The bound on work and output. Aliases and references let a small file stand for a large one.

use std::cell::Cell;

/// What is left to spend. A unit is about one octet of output.
#[derive(Clone)]
pub(crate) struct Budget(Cell<usize>);

/// The budget is spent.
pub(crate) struct Exhausted;

pub(crate) type Result<T = ()> = std::result::Result<T, Exhausted>;

impl Budget {
    pub(crate) fn for_input(octets: usize) -> Self {
        Self(Cell::new(octets.saturating_mul(PER_OCTET).saturating_add(BASE)))
    }

    /// Pays for looking at one value, and at this many octets of text.
    pub(crate) fn visit(&self, text_len: usize) -> Result {
        self.spend(VISIT + text_len / OCTETS_READ_PER_UNIT)
    }

    /// Pays for a record that stays in memory, with this many octets of text.
    pub(crate) fn keep(&self, text_len: usize) -> Result {
        self.spend(RECORD + text_len)
    }

    /// Pays for the memory in which this many items of a list are aligned.
    pub(crate) fn align(&self, items: usize) -> Result {
        self.spend(items.saturating_mul(ALIGNED_ITEM))
    }

    /// Pays for lines that a reviewer will be shown, indented to this depth.
    pub(crate) fn show(&self, lines: usize, depth: usize) -> Result {
        self.spend(lines.saturating_mul(LINE + 2 * depth))
    }

    pub(crate) fn spend(&self, units: usize) -> Result {
        let left = self.0.get().checked_sub(units);
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or(Exhausted)
    }
}

const BASE: usize = 64 << 20;
const PER_OCTET: usize = 16;
const VISIT: usize = 8;
const LINE: usize = 32;
const ALIGNED_ITEM: usize = 32;
const RECORD: usize = 256;
const OCTETS_READ_PER_UNIT: usize = 16;
