//! The last check before `format`: two files have equal values and asides, but are they laid out
//! alike? Some readers see how merge keys are written, and a model sees what a comment stands by.

use std::collections::HashSet;

use npamp_value::{Aside, Document, Id, IdSet, Value};

use crate::budget::{Budget, Result};
use crate::{Change, Json, align, asides};

/// An entry like `blank` for each difference.
pub(crate) fn compare(
    old: &Document,
    new: &Document,
    blank: &Change,
    budget: &Budget,
) -> Result<Vec<Change>> {
    let mut layout = Layout { neighbours: IdSet::default(), counterparts: HashSet::new(), budget };
    for neighbour in old.asides().flat_map(|aside| [aside.previous, aside.next]).flatten() {
        layout.neighbours.insert(neighbour);
    }
    if !layout.is_alike(old.root(), new.root())? {
        return Ok(vec![blank.clone().noted("a merge key is written in another way")]);
    }
    let mut changes = Vec::new();
    for (old, new) in old.asides().zip(new.asides()).filter(|(old, new)| layout.has_moved(old, new))
    {
        budget.keep(blank.text_len())?;
        let kind = asides::kind(new.text);
        let note = match old.line == new.line {
            true => format!("{kind} at line {} is beside another value", new.line),
            false => format!("{kind} moved from line {} to line {}", old.line, new.line),
        };
        changes.push(Change { new: Some(Json::string(new.text)), ..blank.clone() }.noted(note));
    }
    Ok(changes)
}

struct Layout<'a> {
    /// The old keys and scalars that are beside an aside.
    neighbours: IdSet,
    /// Each of those with the new one in its place.
    counterparts: HashSet<(Id, Id)>,
    budget: &'a Budget,
}

impl Layout<'_> {
    /// Whether two values are equal to a reader without merge keys.
    fn is_alike(&mut self, old: Value<'_>, new: Value<'_>) -> Result<bool> {
        self.budget.visit(new.text().map_or(0, str::len))?;
        if self.neighbours.contains(old.id()) {
            self.counterparts.insert((old.id(), new.id()));
        }
        let old = old.as_written();
        let new = new.as_written();
        let is_alike_outside = old.kind() == new.kind()
            && align::scalar(old) == align::scalar(new)
            && old.is_disputed() == new.is_disputed()
            && old.items().len() == new.items().len()
            && old.members().len() == new.members().len()
            && keys_before_merge(old) == keys_before_merge(new);
        if !is_alike_outside {
            return Ok(false);
        }
        for (old, new) in old.items().zip(new.items()) {
            if !self.is_alike(old, new)? {
                return Ok(false);
            }
        }
        for (old_key, old_value) in old.entries() {
            let Some((key, value)) = old_key.text().and_then(|key| new.entry(key)) else {
                return Ok(false);
            };
            if !self.is_alike(old_key, key)? || !self.is_alike(old_value, value)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn has_moved(&self, old: &Aside<'_>, new: &Aside<'_>) -> bool {
        let is_same = |old: Option<Id>, new: Option<Id>| match old.zip(new) {
            Some(pair) => self.counterparts.contains(&pair),
            None => old.is_none() && new.is_none(),
        };
        let is_beside_the_same = match new.text.chars().next() {
            Some('#') => is_same(old.previous, new.previous) && is_same(old.next, new.next),
            Some('%' | '&') => true,
            // A tag types the value that follows it.
            _ => is_same(old.next, new.next),
        };
        old.place != new.place || !is_beside_the_same
    }
}

/// In some readers a merged member overrides one that stands before the merge key.
fn keys_before_merge(map: Value<'_>) -> Option<HashSet<&str>> {
    map.get(MERGE_KEY)?;
    Some(map.members().map(|(key, _)| key).take_while(|&key| key != MERGE_KEY).collect())
}

const MERGE_KEY: &str = "<<";
