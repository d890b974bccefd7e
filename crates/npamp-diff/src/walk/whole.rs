//! Values that come or go whole. One entry shows each, and must not hide what it brings along.

use npamp_cc_doc::Class;

use super::Walk;
use crate::budget::Result;
use crate::cursor::Cursor;
use crate::link::{Landing, Link};
use crate::reading::Reading;
use crate::version::Version;
use crate::{Change, Json};

/// A search of a new value for destinations, and for references that lead to nothing pinned.
struct Search {
    /// That of the new value's own entry.
    label: String,
    /// What it refers to.
    queue: Vec<(Landing, Reading)>,
}

impl Walk<'_> {
    pub(crate) fn added(&mut self, new: &Cursor<'_>) -> Result {
        if has_listed_values(new) {
            return self.new.children(new).try_for_each(|child| self.added(&child));
        }
        let class = match new.class() {
            Class::Other => self.highest_class(self.new, new)?,
            class => class,
        };
        let mut change = self.new.change_at(new, class)?;
        change.new = Some(Json::of(new.value, self.budget)?);
        self.push_with_contents(change, new)
    }

    pub(crate) fn removed(&mut self, old: &Cursor<'_>) -> Result {
        if has_listed_values(old) {
            return self.old.children(old).try_for_each(|child| self.removed(&child));
        }
        let class = match (old.class(), self.highest_class(self.old, old)?) {
            (Class::Capability, _) if old.is_listed() => Class::Removal,
            (Class::Other, highest) | (_, highest @ Class::Destination) => highest,
            (class, _) => class,
        };
        let mut change = self.old.change_at(old, class)?;
        change.old = Some(Json::of(old.value, self.budget)?);
        self.push(change)
    }

    /// Another scalar, or a value of another type.
    pub(super) fn replaced(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let class = self.highest_class(self.old, old)?.min(self.highest_class(self.new, new)?);
        let change = self.change(old, new, class)?;
        self.push_with_contents(change, new)
    }

    fn highest_class(&self, version: &Version<'_>, cursor: &Cursor<'_>) -> Result<Class> {
        self.budget.visit(0)?;
        version.children(cursor).try_fold(cursor.class(), |class, child| {
            Ok(class.min(self.highest_class(version, &child)?))
        })
    }

    fn push_with_contents(&mut self, change: Change, new: &Cursor<'_>) -> Result {
        if let Some(note) = self.new.link(new).and_then(Link::fault) {
            return self.push(Change { class: Class::Unreadable, ..change }.noted(note));
        }
        let is_shown = change.class == Class::Destination;
        let mut search = Search { label: change.label.clone(), queue: Vec::new() };
        self.push(change)?;
        self.search(new, is_shown, &mut search)?;

        while let Some((landing, reading)) = search.queue.pop() {
            let value = self.new.files.value(landing.node);
            let target = Cursor::start(landing.node.file, value, &landing.pointer, vec![reading]);
            let first = self.entries.len();
            self.search(&target, false, &mut search)?;
            for entry in &mut self.entries[first..] {
                self.budget.spend(search.label.len())?;
                entry.change.label.clone_from(&search.label);
                entry.change.trail.clone_from(&entry.change.pointer);
            }
        }
        Ok(())
    }

    /// `is_shown` says that an entry of class `destination` holds this value already.
    fn search(&mut self, cursor: &Cursor<'_>, is_shown: bool, search: &mut Search) -> Result {
        self.budget.visit(0)?;
        let link = self.new.link(cursor);
        if let Some(note) = link.and_then(Link::fault) {
            return self.push_part(cursor, Class::Unreadable, note);
        }
        if let Some(Link::Value(landing)) = link {
            // A new file has entries of its own.
            let identity = self.new.files[landing.node.file].identity;
            let is_old_file = self.old.files.find(identity).is_some();
            for reading in cursor.readings.iter().map(|reading| reading.target()) {
                if is_old_file && self.followed.insert((landing.node, reading)) {
                    search.queue.push((landing.clone(), reading));
                }
            }
        }
        let is_destination = cursor.class() == Class::Destination;
        if is_destination && !is_shown {
            self.push_part(cursor, Class::Destination, "comes with something new")?;
        }
        let is_shown = is_shown || is_destination;
        self.new.children(cursor).try_for_each(|child| self.search(&child, is_shown, search))
    }

    fn push_part(&mut self, part: &Cursor<'_>, class: Class, note: &str) -> Result {
        let mut change = self.new.change_at(part, class)?.noted(note);
        change.new = Some(Json::of(part.value, self.budget)?);
        self.push(change)
    }
}

fn has_listed_values(cursor: &Cursor<'_>) -> bool {
    cursor.is_listing() && cursor.value.members().len() + cursor.value.items().len() > 0
}
