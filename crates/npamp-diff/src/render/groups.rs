//! Changes by tool or operation.

use std::collections::{BTreeMap, HashMap};

use super::line::counted;
use crate::Change;

/// The changes of one label in one file, ranked.
pub(super) struct Group<'a> {
    pub(super) label: &'a str,
    /// The pin, if there is one, and the file.
    pub(super) place: String,
    pub(super) changes: Vec<&'a Change>,
}

/// The groups, ranked by the first change of each.
pub(super) fn of(changes: &[Change]) -> Vec<Group<'_>> {
    let mut ranked = Vec::from_iter(changes);
    ranked.sort_by_key(|change| change.class);
    let mut groups: Vec<Group<'_>> = Vec::new();
    let mut positions = HashMap::new();
    for change in ranked {
        let key = (&change.pin, &change.file, &change.label);
        let position = *positions.entry(key).or_insert(groups.len());
        if position == groups.len() {
            let place = match &change.pin {
                Some(pin) => format!("{pin}: {}", change.file),
                None => change.file.clone(),
            };
            groups.push(Group { label: &change.label, place, changes: Vec::new() });
        }
        groups[position].changes.push(change);
    }
    groups
}

/// Such as `3 changes: 1 instruction, 2 capability`.
pub(super) fn summary<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let mut counts = BTreeMap::new();
    for change in changes {
        *counts.entry(change.class).or_insert(0) += 1;
    }
    if counts.is_empty() {
        return "No changes".into();
    }
    let classes: Vec<_> = counts.iter().map(|(class, count)| format!("{count} {class}")).collect();
    format!("{}: {}", counted(counts.values().sum(), "change"), classes.join(", "))
}
