//! Which changes share an entry, and which entries a heading.

use std::collections::HashMap;
use std::sync::Arc;

use npamp_model::Class;
use npamp_value::pointer;

use super::line::{Script, escaped};
use crate::change::JobId;
use crate::{Change, Json};

/// The entries under one heading, ranked. Its text is escaped.
pub(super) struct Group<'a> {
    pub(super) label: String,
    /// The pin, if there is one, and the file. It is empty if the changes are in several.
    pub(super) file: String,
    pub(super) folds: Vec<Fold<'a>>,
}

/// One change, or several that differ in nothing but their places.
pub(super) struct Fold<'a>(pub(super) Vec<&'a Change>);

impl<'a> Fold<'a> {
    pub(super) fn first(&self) -> &'a Change {
        self.0[0]
    }

    /// The member that each of several places has the edit in.
    pub(super) fn shared_key(&self) -> Option<String> {
        (self.0.len() > 1).then(|| pointer::unescape(last_key(self.first())).into_owned())
    }

    /// Each place, escaped, if there are several.
    pub(super) fn places(&self) -> Vec<String> {
        let is_one_file = self.is_in_one_file();
        let place = |change: &&Change| {
            let mut place = escaped(&change.label, Script::Any);
            if !change.trail.is_empty() {
                place += &format!(": {}", escaped(&change.trail, Script::of(change.class)));
            }
            if is_one_file { place } else { format!("{place}  ({})", file_of(change)) }
        };
        if self.0.len() > 1 { self.0.iter().map(place).collect() } else { Vec::new() }
    }

    fn is_in_one_file(&self) -> bool {
        self.0
            .iter()
            .all(|change| change.pin == self.first().pin && change.file == self.first().file)
    }
}

/// All of a change but its place.
#[derive(Eq, Hash, PartialEq)]
struct Edit<'a> {
    class: Class,
    key: &'a str,
    values: [Option<&'a str>; 2],
    note: &'a str,
    /// What lies behind a reference: a job, among those of one comparison.
    behind: (Option<JobId>, Option<usize>),
}

impl<'a> Edit<'a> {
    fn of(change: &'a Change) -> Self {
        Self {
            class: change.class,
            key: last_key(change),
            values: [&change.old, &change.new].map(|value| value.as_ref().map(Json::as_json)),
            note: &change.note,
            behind: (change.job, change.findings.as_ref().map(|all| Arc::as_ptr(all).addr())),
        }
    }
}

/// The groups, ranked by the first change of each. Each change is in exactly one fold.
pub(super) fn groups<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<Group<'a>> {
    let mut ranked = Vec::from_iter(changes);
    ranked.sort_by_key(|change| change.class);
    let mut alike: HashMap<Edit<'_>, Vec<&Change>> = HashMap::new();
    for change in &ranked {
        alike.entry(Edit::of(change)).or_default().push(change);
    }

    let mut groups: Vec<Group<'_>> = Vec::new();
    let mut positions = HashMap::new();
    for change in ranked {
        let edit = Edit::of(change);
        let Some(same) = alike.get(&edit) else { continue };
        if same.len() >= MIN_PLACES {
            let fold = Fold(alike.remove(&edit).unwrap_or_default());
            let label = format!("The same in {} places", fold.0.len());
            let file = if fold.is_in_one_file() { file_of(change) } else { String::new() };
            groups.push(Group { label, file, folds: vec![fold] });
            continue;
        }
        let position =
            *positions.entry((&change.pin, &change.file, &change.label)).or_insert(groups.len());
        if position == groups.len() {
            let label = escaped(&change.label, Script::Any);
            groups.push(Group { label, file: file_of(change), folds: Vec::new() });
        }
        groups[position].folds.push(Fold(vec![change]));
    }
    groups
}

/// The last token of its pointer, or for a list's item that of the list.
fn last_key(change: &Change) -> &str {
    let mut tokens = change.pointer.rsplit('/');
    tokens.nth(usize::from(change.trail.ends_with(']'))).unwrap_or_default()
}

fn file_of(change: &Change) -> String {
    let pin = change.pin.iter().map(|pin| format!("{pin}: "));
    escaped(&format!("{}{}", String::from_iter(pin), change.file), Script::Any)
}

/// Two places read better with their own tools or operations.
const MIN_PLACES: usize = 3;
