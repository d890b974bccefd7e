//! The edits between two sequences, in linear time and with no clock.
//!
//! The search is that of Myers, "An O(ND) Difference Algorithm and Its Variations". Its cost grows
//! with the square of the edits, so it gives up once it has taken its share of steps.

use std::collections::HashMap;
use std::ops::Range;

/// A part of the old sequence, and the part of the new one that takes its place.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Edit {
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
}

/// Finds edits for one job. Each search gets steps for its length, and shares some spare ones.
pub(crate) struct Editor {
    spare_steps: usize,
}

impl Default for Editor {
    fn default() -> Self {
        Self { spare_steps: SPARE_STEPS }
    }
}

impl Editor {
    /// The edits, in order. What lies between them is equal.
    ///
    /// If the search gives up, all from the first difference to the last is one edit.
    pub(crate) fn between(&mut self, old: &[&str], new: &[&str]) -> Vec<Edit> {
        let is_equal = |(old, new): &(&&str, &&str)| old == new;
        let prefix = old.iter().zip(new).take_while(is_equal).count();
        let from_end = old[prefix..].iter().rev().zip(new[prefix..].iter().rev());
        let suffix = from_end.take_while(is_equal).count();
        let whole = Edit { old: prefix..old.len() - suffix, new: prefix..new.len() - suffix };
        if whole.old.is_empty() && whole.new.is_empty() {
            return Vec::new();
        }
        if whole.old.is_empty() || whole.new.is_empty() {
            return vec![whole];
        }

        let mut numbers = HashMap::new();
        let old = numbered(&old[whole.old.clone()], &mut numbers);
        let new = numbered(&new[whole.new.clone()], &mut numbers);
        let mut steps = self.spare_steps + STEPS_PER_ELEMENT * (old.len() + new.len());
        let trace = Trace::search(&old, &new, &mut steps);
        self.spare_steps = self.spare_steps.min(steps);
        trace.map_or(vec![whole], |trace| trace.edits(prefix))
    }
}

/// The same number for the same text, so that a step costs the same for any length.
fn numbered<'a>(texts: &[&'a str], numbers: &mut HashMap<&'a str, u32>) -> Vec<u32> {
    let number = |&text| {
        let next = numbers.len() as u32;
        *numbers.entry(text).or_insert(next)
    };
    texts.iter().map(number).collect()
}

/// `rows[d][deletions]` is how far into the old sequence `d` insertions and deletions can get.
///
/// The last row ends with the way that reaches the end of both sequences.
struct Trace {
    rows: Vec<Vec<u32>>,
}

impl Trace {
    fn search(old: &[u32], new: &[u32], steps: &mut usize) -> Option<Self> {
        let mut rows: Vec<Vec<u32>> = Vec::new();
        for distance in 0..=MAX_DISTANCE {
            let previous = rows.last().map_or(&[][..], Vec::as_slice);
            let mut row = Vec::with_capacity(distance + 1);
            for deletions in 0..=distance {
                let start = last_move(previous, deletions).reach;
                let mut at_old = start;
                let mut at_new = start + distance - 2 * deletions;
                while at_old < old.len() && at_new < new.len() && old[at_old] == new[at_new] {
                    at_old += 1;
                    at_new += 1;
                }
                row.push(at_old as u32);
                if at_old >= old.len() && at_new >= new.len() {
                    rows.push(row);
                    return Some(Self { rows });
                }
                *steps = steps.saturating_sub(1 + at_old - start);
                if *steps == 0 {
                    return None;
                }
            }
            rows.push(row);
        }
        None
    }

    /// With `offset` added to each position.
    fn edits(&self, offset: usize) -> Vec<Edit> {
        let mut edits: Vec<Edit> = Vec::new();
        let mut deletions = self.rows.last().map_or(0, |row| row.len() - 1);
        for distance in (1..self.rows.len()).rev() {
            let Move { reach, is_deletion } = last_move(&self.rows[distance - 1], deletions);
            let old_end = offset + reach;
            let new_end = old_end + distance - 2 * deletions;
            let old = old_end - usize::from(is_deletion)..old_end;
            let new = new_end - usize::from(!is_deletion)..new_end;
            deletions -= usize::from(is_deletion);
            match edits.last_mut() {
                Some(next) if next.old.start == old.end && next.new.start == new.end => {
                    next.old.start = old.start;
                    next.new.start = new.start;
                }
                _ => edits.push(Edit { old, new }),
            }
        }
        edits.reverse();
        edits
    }
}

struct Move {
    /// The position in the old sequence after it.
    reach: usize,
    is_deletion: bool,
}

/// The better of the two moves from the `previous` row that end with this many deletions.
fn last_move(previous: &[u32], deletions: usize) -> Move {
    let by_insertion = previous.get(deletions).map(|&reach| reach as usize);
    let by_deletion = deletions.checked_sub(1).map(|fewer| previous[fewer] as usize + 1);
    let is_deletion = by_deletion > by_insertion;
    Move { reach: by_deletion.max(by_insertion).unwrap_or(0), is_deletion }
}

const STEPS_PER_ELEMENT: usize = 16;
const SPARE_STEPS: usize = 16 << 20;
/// The most insertions and deletions. A trace of this many takes 32 MiB.
const MAX_DISTANCE: usize = 4096;

#[cfg(test)]
mod tests {
    use super::*;

    /// Every sequence of two letters, up to a length.
    fn sequences() -> impl Iterator<Item = Vec<&'static str>> {
        (1..128_usize).map(|bits| (0..bits.ilog2()).map(|at| ["a", "b"][bits >> at & 1]).collect())
    }

    #[test]
    fn the_edits_turn_the_old_sequence_into_the_new() {
        for (old, new) in sequences().flat_map(|old| sequences().map(move |new| (old.clone(), new)))
        {
            let mut edited = old.clone();
            for edit in Editor::default().between(&old, &new).into_iter().rev() {
                edited.splice(edit.old, new[edit.new].iter().copied());
            }
            assert_eq!(edited, new, "from {old:?}");
        }
    }

    #[test]
    fn searches_share_their_spare_steps_and_each_keeps_its_own() {
        let old = ["a", "x"].repeat(100);
        let new = ["b", "x"].repeat(100);
        let mut editor = Editor { spare_steps: 20_000 };
        assert_eq!(editor.between(&old, &new).len(), 100);
        assert_eq!(editor.between(&old, &new), [Edit { old: 0..199, new: 0..199 }]);
        assert_eq!(editor.between(&old[..20], &new[..20]).len(), 10);
    }
}
