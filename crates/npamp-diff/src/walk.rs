//! Comparing the values of two files.

mod retarget;
mod whole;

use std::collections::HashSet;

use npamp_cc_doc::Class;
use npamp_value::{Kind, Value};

use self::retarget::{PairId, Retargets};
use crate::align::{self, Alignment, Key};
use crate::budget::{Budget, Result};
use crate::cursor::{Cursor, name_of};
use crate::files::Node;
use crate::reading::Reading;
use crate::version::Version;
use crate::{Change, Json};

/// Recursion ends within the depth limit of a document, since references are only queued.
pub(crate) struct Walk<'a> {
    old: &'a Version<'a>,
    new: &'a Version<'a>,
    budget: &'a Budget,
    entries: Vec<Entry>,
    retargets: Retargets,
    /// What was searched for destinations, because something new refers to it.
    followed: HashSet<(Node, Reading)>,
}

struct Entry {
    change: Change,
    /// The two targets whose differences will give it its class.
    pair: Option<PairId>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(old: &'a Version<'a>, new: &'a Version<'a>, budget: &'a Budget) -> Self {
        let retargets = Retargets::default();
        Self { old, new, budget, entries: Vec::new(), retargets, followed: HashSet::new() }
    }

    pub(crate) fn entry_count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn push(&mut self, change: Change) -> Result {
        self.budget.keep(change.text_len())?;
        self.entries.push(Entry { change, pair: None });
        Ok(())
    }

    pub(crate) fn into_changes(self) -> Vec<Change> {
        self.entries.into_iter().map(|entry| entry.change).collect()
    }

    /// It adds no entry only if the values are equal.
    pub(crate) fn values(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        self.budget.visit(new.value.text().map_or(0, str::len))?;
        if self.retargeted(old, new)? {
            return Ok(());
        }
        match (old.value.kind(), new.value.kind()) {
            (Kind::Map, Kind::Map) => self.maps(old, new),
            (Kind::List, Kind::List) => self.lists(old, new),
            _ if is_same_scalar(old.value, new.value) => Ok(()),
            _ => self.replaced(old, new),
        }
    }

    fn maps(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        for (key, value) in new.value.unique_members() {
            self.budget.visit(key.len())?;
            let member = self.new.member(new, key, value);
            match old.value.get(key) {
                Some(value) => self.values(&self.old.member(old, key, value), &member)?,
                None => self.added(&member)?,
            }
        }
        for (key, value) in old.value.unique_members() {
            if new.value.get(key).is_none() {
                self.removed(&self.old.member(old, key, value))?;
            }
        }
        Ok(())
    }

    fn lists(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let old_items: Vec<_> = old.value.items().collect();
        let new_items: Vec<_> = new.value.items().collect();
        let key = Key { members: new.item_key(), is_strict: new.is_listing() };
        let alignment = Alignment::of(&old_items, &new_items, key, self.budget)?;
        if alignment.is_reordered() {
            self.reordered(old, new)?;
        }
        for (index, origin) in alignment.origins.into_iter().enumerate() {
            let item = self.new.item(new, index, new_items[index]);
            match origin {
                Some(origin) => {
                    self.values(&self.old.item(old, origin, old_items[origin]), &item)?
                }
                None => self.added(&item)?,
            }
        }
        for (index, is_kept) in alignment.is_kept.into_iter().enumerate() {
            if !is_kept {
                self.removed(&self.old.item(old, index, old_items[index]))?;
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
