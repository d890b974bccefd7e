//! The edits between two sequences, in bounded time and with no clock.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff};

/// A part of the old sequence, and the part of the new one that takes its place.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Edit {
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
}

/// The edits, in order. What lies between them is equal.
pub(crate) fn between<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Edit> {
    let is_equal = |(old, new): &(&T, &T)| old == new;
    let prefix = old.iter().zip(new).take_while(is_equal).count();
    let from_end = old[prefix..].iter().rev().zip(new[prefix..].iter().rev());
    let suffix = from_end.take_while(is_equal).count();
    let whole = Edit { old: prefix..old.len() - suffix, new: prefix..new.len() - suffix };
    if whole.old.len() + whole.new.len() > MAX_SEARCHED {
        return vec![whole];
    }

    let mut edits: Vec<Edit> = Vec::new();
    let mut at = Edit { old: prefix..prefix, new: prefix..prefix };
    for operation in capture_diff(Algorithm::Myers, old, whole.old, new, whole.new) {
        at = Edit {
            old: at.old.end..at.old.end + operation.old_range().len(),
            new: at.new.end..at.new.end + operation.new_range().len(),
        };
        if operation.tag() != DiffTag::Equal {
            edits.push(at.clone());
        }
    }
    edits
}

/// Past this many elements from the first difference to the last, all of them are one edit.
const MAX_SEARCHED: usize = 10_000;
