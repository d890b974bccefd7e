//! References that point elsewhere. Each takes the highest class among the differences between its
//! targets.
//!
//! Each pair of targets is compared once, and may lead to further pairs, in cycles too. Classes
//! then spread from each pair to those that lead to it.

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use npamp_cc_doc::Class;

use super::{Entry, Walk};
use crate::Change;
use crate::budget::Result;
use crate::cursor::Cursor;
use crate::files::FileId;
use crate::link::Link;
use crate::reading::Reading;
use crate::survey::Target;
use crate::version::Version;

#[derive(Default)]
pub(super) struct Retargets {
    pairs: Vec<Rc<Pair>>,
    ids: HashMap<Rc<Pair>, PairId>,
}

pub(super) type PairId = usize;

#[derive(Eq, Hash, PartialEq)]
struct Pair {
    /// Absent if the old reference led to nothing that we could read.
    old: Option<Target>,
    new: Target,
    readings: Vec<Reading>,
}

impl Walk<'_> {
    /// Deals with two values if they are references, or one stands in for the other, and says so.
    pub(super) fn retargeted(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result<bool> {
        if let (Some(old_link), Some(new_link)) = (self.old.link(old), self.new.link(new)) {
            let is_same_text = old.value.text() == new.value.text();
            let is_same_file = self.is_same_file(old.file, new.file);
            if !is_same_text || self.leads_elsewhere(old_link, new_link, is_same_file) {
                self.push_retarget(old, new, target(old_link), new_link)?;
            }
            return Ok(true);
        }
        let has_reference = |cursor: &Cursor<'_>| cursor.value.get("$ref").is_some();
        match (sole_link(self.old, old), sole_link(self.new, new)) {
            (None, Some(link)) if !has_reference(old) => {
                self.push_retarget(old, new, Some(Target::Value(old.node())), link)?;
            }
            (Some(link), None) if !has_reference(new) => {
                let change = self.change(old, new, Class::Other)?.noted("no longer a reference");
                self.push_pair(change, target(link), Target::Value(new.node()), new)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// For two references with the same text. If a target differs, comes or goes in its own file,
    /// it has entries of its own.
    fn leads_elsewhere(&self, old: &Link, new: &Link, is_same_file: bool) -> bool {
        match (old, new) {
            (Link::NotPinned, Link::NotPinned) | (Link::Nowhere, Link::Nowhere) => false,
            (_, Link::NotPinned) => true,
            _ => match (old.file(), new.file()) {
                (Some(old), Some(new)) => !self.is_same_file(old, new),
                _ => !is_same_file,
            },
        }
    }

    fn is_same_file(&self, old: FileId, new: FileId) -> bool {
        self.old.files[old].identity == self.new.files[new].identity
    }

    fn push_retarget(
        &mut self,
        old: &Cursor<'_>,
        new: &Cursor<'_>,
        old_target: Option<Target>,
        link: &Link,
    ) -> Result {
        let change = self.change(old, new, Class::Other)?;
        let Some(new_target) = target(link) else {
            let note = link.fault().unwrap_or_default();
            return self.push(Change { class: Class::Unreadable, ..change }.noted(note));
        };
        let note = if new.is_reference() { "points elsewhere" } else { "now a reference" };
        self.push_pair(change.noted(note), old_target, new_target, new)
    }

    fn push_pair(
        &mut self,
        change: Change,
        old: Option<Target>,
        new: Target,
        site: &Cursor<'_>,
    ) -> Result {
        self.budget.keep(change.text_len())?;
        let readings = site.readings.iter().map(|reading| reading.target()).collect();
        let Retargets { pairs, ids } = &mut self.retargets;
        let id = *ids.entry(Rc::new(Pair { old, new, readings })).or_insert_with_key(|pair| {
            pairs.push(pair.clone());
            pairs.len() - 1
        });
        self.entries.push(Entry { change, pair: Some(id) });
        Ok(())
    }

    /// Compares every pair of targets, and gives each entry that waits for one its class.
    pub(crate) fn settle_retargets(&mut self) -> Result {
        let entries = mem::take(&mut self.entries);
        let differences = self.compare_pairs();
        self.entries = entries;
        let differences = differences?;

        let classes = spread_classes(&differences);
        let settled = |entry: Entry| match entry.pair {
            Some(pair) => Change { class: classes[pair], ..entry.change },
            None => entry.change,
        };
        let ranked = |entries: Vec<Entry>| {
            let mut changes: Vec<_> = entries.into_iter().map(settled).collect();
            changes.sort_by_key(|change| change.class);
            Arc::from(changes)
        };
        let details: Vec<Arc<[Change]>> = differences.into_iter().map(ranked).collect();
        for Entry { change, pair } in &mut self.entries {
            if let Some(pair) = pair.take() {
                change.class = classes[pair];
                change.details = Some(details[pair].clone());
            }
        }
        Ok(())
    }

    fn compare_pairs(&mut self) -> Result<Vec<Vec<Entry>>> {
        let mut differences = Vec::new();
        while let Some(pair) = self.retargets.pairs.get(differences.len()).cloned() {
            // What an earlier search found counts for this pair's class too.
            self.followed = Default::default();
            self.compare_pair(&pair)?;
            differences.push(mem::take(&mut self.entries));
        }
        Ok(differences)
    }

    fn compare_pair(&mut self, pair: &Pair) -> Result {
        let old = pair.old.and_then(|old| cursor_at(self.old, old, pair));
        let new = cursor_at(self.new, pair.new, pair);
        if let (Some(old), Some(new)) = (&old, &new) {
            return self.values(old, new);
        }
        let old_text = pair.old.and_then(|old| text_at(self.old, old));
        let new_text = text_at(self.new, pair.new);
        self.budget.spend(old_text.map_or(0, str::len) + new_text.map_or(0, str::len))?;
        if old_text.is_some() && old_text == new_text {
            return Ok(());
        }
        if let Some(old) = old.filter(|old| old.value.is_collection()) {
            self.removed(&old)?;
        }
        let class = match (pair.new, new) {
            (_, Some(new)) if old_text.is_none() || new_text.is_none() => return self.added(&new),
            (_, Some(new)) => new.class(),
            (Target::Text(file), None) if new_text.is_some() => self.new.text_class(file),
            (_, None) => Class::Unreadable,
        };
        self.push(Change::new("", "", "", class, old_text, new_text))
    }
}

/// For each pair, the highest class among its own differences and those of the pairs it leads to.
fn spread_classes(differences: &[Vec<Entry>]) -> Vec<Class> {
    let mut referrers = vec![Vec::new(); differences.len()];
    let mut raised = Vec::new();
    for (id, entries) in differences.iter().enumerate() {
        for entry in entries {
            match entry.pair {
                Some(inner) => referrers[inner].push(id),
                None => raised.push((id, entry.change.class)),
            }
        }
    }
    let mut classes = vec![Class::Other; differences.len()];
    while let Some((id, class)) = raised.pop() {
        if class < classes[id] {
            classes[id] = class;
            raised.extend(referrers[id].iter().map(|&outer| (outer, class)));
        }
    }
    classes
}

/// The link of a map that has nothing but a `$ref`.
fn sole_link<'a>(version: &'a Version<'_>, map: &Cursor<'_>) -> Option<&'a Link> {
    if map.value.members().len() != 1 {
        return None;
    }
    version.link(&map.member("$ref", map.value.get("$ref")?))
}

fn target(link: &Link) -> Option<Target> {
    match link {
        Link::Value(landing) => Some(Target::Value(landing.node)),
        Link::Text(file) => Some(Target::Text(*file)),
        Link::Unparsed(_) | Link::Nowhere | Link::NotPinned => None,
    }
}

fn cursor_at<'a>(version: &'a Version<'_>, target: Target, pair: &Pair) -> Option<Cursor<'a>> {
    let Target::Value(node) = target else { return None };
    Some(Cursor::start(node.file, version.files.value(node), "", pair.readings.clone()))
}

fn text_at<'a>(version: &'a Version<'_>, target: Target) -> Option<&'a str> {
    match target {
        Target::Value(node) => version.files.value(node).as_str(),
        Target::Text(file) => version.files[file].text(),
    }
}
