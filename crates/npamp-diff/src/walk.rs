//! Comparing the values of two files.

mod behind;
mod moved;
mod readers;
mod retarget;
mod whole;

use std::collections::HashSet;
use std::mem;

use npamp_model::{Class, Naming};
use npamp_value::{Kind, Value};

use self::behind::Behind;
pub(crate) use self::moved::place;
use self::moved::{Departure, Relocated};
use crate::align::{self, Alignment, Ends, Key};
use crate::budget::{Budget, Result};
use crate::cursor::{Cursor, name_of};
use crate::files::{FileId, Node};
use crate::moves::{Moves, Versions};
use crate::reading::Reading;
use crate::version::Version;
use crate::{Change, Json};

/// Recursion ends within the depth limit of a document, since references are only queued.
pub(crate) struct Walk<'a> {
    old: &'a Version<'a>,
    new: &'a Version<'a>,
    budget: &'a Budget,
    entries: Vec<Entry>,
    behind: Behind,
    /// What was searched for destinations, because something new refers to it.
    followed: HashSet<(Node, Reading)>,
    moves: &'a Moves,
    /// The old values that something new has been compared with.
    successions: HashSet<Departure>,
    /// Those of the path at hand.
    relocated: Relocated,
}

struct Entry {
    change: Change,
    /// It counts only once its job has found a difference.
    is_tentative: bool,
    /// It counts only if that has no successor.
    departure: Option<Departure>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(Versions { old, new, budget }: Versions<'a>, moves: &'a Moves) -> Self {
        Self {
            old,
            new,
            budget,
            entries: Vec::new(),
            behind: Behind::default(),
            followed: HashSet::new(),
            moves,
            successions: HashSet::new(),
            relocated: Relocated::default(),
        }
    }

    fn versions(&self) -> Versions<'a> {
        Versions { old: self.old, new: self.new, budget: self.budget }
    }

    fn old_file(&self, new: FileId) -> Option<FileId> {
        self.moves.old_file(self.versions(), new)
    }

    fn is_same_file(&self, old: FileId, new: FileId) -> bool {
        self.old_file(new) == Some(old)
    }

    pub(crate) fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// Whether an entry was added for certain, since there were this many.
    pub(crate) fn has_entry_since(&self, count: usize) -> bool {
        self.entries[count..].iter().any(|entry| !entry.is_tentative)
    }

    pub(crate) fn push(&mut self, change: Change) -> Result {
        self.budget.keep(change.text_len())?;
        self.entries.push(Entry { change, is_tentative: false, departure: None });
        Ok(())
    }

    pub(crate) fn into_changes(self) -> Vec<Change> {
        self.entries
            .into_iter()
            .filter(|entry| !entry.is_tentative)
            .filter(|entry| entry.departure.is_none_or(|it| !self.successions.contains(&it)))
            .map(|entry| entry.change)
            .collect()
    }

    /// It adds no entry only if the values are equal.
    pub(crate) fn values(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        self.budget.visit(new.value.text().map_or(0, str::len))?;
        self.behind.note_counterparts(old, new);
        if is_same_scalar(old.value, new.value) {
            self.quoting(old, new)?;
        }
        if self.retargeted(old, new)? {
            return Ok(());
        }
        match (old.value.kind(), new.value.kind()) {
            (Kind::Map, Kind::Map) if new.naming() == Some(Naming::Path) => self.paths(old, new),
            (Kind::Map, Kind::Map) => self.maps(old, new),
            (Kind::List, Kind::List) => self.lists(old, new),
            _ if is_same_scalar(old.value, new.value) => Ok(()),
            _ => self.replaced(old, new),
        }
    }

    fn paths(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let relocated = self.relocate_parameters(old, new)?;
        let outer = mem::replace(&mut self.relocated, relocated);
        self.maps(old, new)?;
        self.relocated = outer;
        Ok(())
    }

    fn maps(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let renamed = self.renamed_paths(old, new)?;
        for (key, value) in new.value.unique_entries() {
            let name = key.text().unwrap_or_default();
            self.budget.visit(name.len())?;
            let member = self.new.member(new, name, value);
            if let Some(&earlier) = renamed.get(name)
                && let Some(old_value) = old.value.get(earlier)
            {
                self.push_move(&member, Class::Capability, [earlier, name])?;
                self.values(&self.old.member(old, earlier, old_value), &member)?;
                continue;
            }
            let Some((old_key, old_value)) = old.value.entry(name) else {
                self.added(&member)?;
                new.key(key).map_or(Ok(()), |key| self.added_key(&key))?;
                continue;
            };
            let old_member = self.old.member(old, name, old_value);
            self.key_quoting(old_key, key, &member)?;
            self.merging(name, &old_member, &member)?;
            if let (Some(old_key), Some(new_key)) = (old.key(old_key), new.key(key)) {
                self.retargeted(&old_key, &new_key)?;
            }
            self.values(&old_member, &member)?;
        }
        let earlier: HashSet<_> = renamed.into_values().collect();
        for (key, value) in old.value.unique_members() {
            if new.value.get(key).is_none() && !earlier.contains(key) {
                self.removed(&self.old.member(old, key, value))?;
            }
        }
        self.rival_keys(old, new)
    }

    fn lists(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let ends = Ends::of(old.value, new.value, self.budget)?;
        self.items_in_step(old, new, [0, 0], ends.start)?;
        self.unaligned_items(old, new, &ends)?;
        let firsts = [old, new].map(|list| list.value.items().len() - ends.end);
        self.items_in_step(old, new, firsts, ends.end)
    }

    /// Compares `count` items of each list, from the old and the new position in `firsts`.
    fn items_in_step(
        &mut self,
        old: &Cursor<'_>,
        new: &Cursor<'_>,
        [old_first, new_first]: [usize; 2],
        count: usize,
    ) -> Result {
        let old_items = old.value.items().enumerate().skip(old_first);
        let new_items = new.value.items().enumerate().skip(new_first);
        for ((origin, old_item), (index, new_item)) in old_items.zip(new_items).take(count) {
            self.values(
                &self.old.item(old, origin, old_item),
                &self.new.item(new, index, new_item),
            )?;
        }
        Ok(())
    }

    /// Compares the items between the ends that two lists have in common.
    fn unaligned_items(&mut self, old: &Cursor<'_>, new: &Cursor<'_>, ends: &Ends) -> Result {
        let old_items = ends.between(old.value, self.budget)?;
        let new_items = ends.between(new.value, self.budget)?;
        let old_item = |index: usize| self.old.item(old, ends.start + index, old_items[index]);
        let new_item = |index: usize| self.new.item(new, ends.start + index, new_items[index]);
        let key = Key { members: new.item_key(), is_strict: new.is_listing() };
        let alignment = Alignment::of(&old_items, &new_items, key, self.budget)?;
        if alignment.is_reordered() {
            self.reordered(old, new)?;
        }
        // In any other list, items may well share a name.
        for index in alignment.swapped.into_iter().filter(|_| key.is_strict) {
            self.swapped(&new_item(index))?;
        }
        for (index, origin) in alignment.origins.into_iter().enumerate() {
            match origin {
                Some(origin) => self.values(&old_item(origin), &new_item(index))?,
                None => self.added(&new_item(index))?,
            }
        }
        for (index, is_kept) in alignment.is_kept.into_iter().enumerate() {
            if !is_kept {
                self.removed(&old_item(index))?;
            }
        }
        Ok(())
    }

    /// The entry's values are the lists, with each item that has a name as that name.
    fn reordered(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let is_unordered = old.shapes().chain(new.shapes()).all(|shape| shape.is_unordered);
        let class = if is_unordered { Class::Other } else { old.class().min(new.class()) };
        let outline = |list: &Cursor<'_>| -> Result<Json> {
            let outline = |item| match name_of(item, new.item_key()) {
                Some(name) => self.budget.spend(name.len()).map(|()| Json::string(name)),
                None => Json::of(item, self.budget),
            };
            Ok(Json::list(&list.value.items().map(outline).collect::<Result<Vec<_>>>()?))
        };
        let mut change = self.new.change_at(new, class)?.noted("reordered");
        change.old = Some(outline(old)?);
        change.new = Some(outline(new)?);
        self.push(change)
    }

    /// An entry with both values.
    fn change(&self, old: &Cursor<'_>, new: &Cursor<'_>, class: Class) -> Result<Change> {
        let mut change = self.new.change_at(new, class)?;
        change.old = Some(Json::of(old.value, self.budget)?);
        change.new = Some(Json::of(new.value, self.budget)?);
        Ok(change)
    }
}

fn is_same_scalar(old: Value<'_>, new: Value<'_>) -> bool {
    align::scalar(old).is_some_and(|old| Some(old) == align::scalar(new))
}
