//! Values that come or go whole. One entry shows each, and must not hide what it brings along.

use npamp_model::Class;

use super::moved::Departure;
use super::{Entry, Walk};
use crate::budget::Result;
use crate::cursor::Cursor;
use crate::files::FileId;
use crate::link::{Landing, Link, Links};
use crate::reading::Reading;
use crate::survey::Target;
use crate::version::Version;
use crate::{Change, Json};

/// A target that something new refers to, and what it is taken for.
#[derive(Eq, Hash, PartialEq)]
pub(super) struct Followed {
    landing: Landing,
    reading: Reading,
}

/// What a search of a new value gives entries for, beside references that lead to nothing pinned.
#[derive(Clone, Copy)]
struct Wanted {
    /// Unless an entry of that class holds the value already.
    destinations: bool,
    /// Only where it comes into use, since no entry holds it and no tool or operation had it.
    text: bool,
}

impl Walk<'_> {
    pub(crate) fn added(&mut self, new: &Cursor<'_>) -> Result {
        if self.arrived(new)? {
            return Ok(());
        }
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

    /// A new key that may be a reference. Its member has an entry already.
    pub(super) fn added_key(&mut self, key: &Cursor<'_>) -> Result {
        let is_mere_name = self.new.links(key).is_none_or(|links| *links.main() == Link::Inert);
        if is_mere_name { Ok(()) } else { self.added(key) }
    }

    pub(crate) fn removed(&mut self, old: &Cursor<'_>) -> Result {
        if !self.relocated.old.is_empty() && self.relocated.old.contains(&old.pointer()) {
            return Ok(());
        }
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
        self.budget.keep(change.text_len())?;
        self.entries.push(Entry {
            change,
            is_tentative: false,
            departure: Departure::of(old, class),
        });
        Ok(())
    }

    /// Another scalar, or a value of another type.
    pub(super) fn replaced(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let class = self.highest_class(self.old, old)?.min(self.highest_class(self.new, new)?);
        let change = self.change(old, new, class)?;
        self.push_with_contents(change, new)
    }

    pub(crate) fn highest_class(
        &self,
        version: &Version<'_>,
        cursor: &Cursor<'_>,
    ) -> Result<Class> {
        self.budget.visit(cursor.text_len())?;
        version.children(cursor).try_fold(cursor.class(), |class, child| {
            Ok(class.min(self.highest_class(version, &child)?))
        })
    }

    fn push_with_contents(&mut self, change: Change, new: &Cursor<'_>) -> Result {
        if let Some(note) = self.new.links(new).and_then(Links::fault) {
            return self.push(Change { class: Class::Unreadable, ..change }.noted(note));
        }
        let wanted = Wanted { destinations: change.class != Class::Destination, text: false };
        let label = change.label.clone();
        self.push(change)?;
        let mut queue = Vec::new();
        self.search(new, wanted, &mut queue)?;
        if self.behind.is_in_job() {
            queue.into_iter().for_each(|followed| self.behind.lead_to(followed));
            return Ok(());
        }

        let first = self.entries.len();
        while let Some(followed) = queue.pop() {
            if self.followed.insert((followed.landing.node(), followed.reading)) {
                self.search_target(&followed, &mut queue)?;
            }
        }
        for entry in &mut self.entries[first..] {
            self.budget.spend(label.len())?;
            entry.change.label.clone_from(&label);
        }
        Ok(())
    }

    /// Each job must know all that it leads to, so what a target refers to is a job of its own.
    pub(super) fn search_for_job(&mut self, followed: &Followed) -> Result {
        let mut queue = Vec::new();
        self.search_target(followed, &mut queue)?;
        queue.into_iter().for_each(|followed| self.behind.lead_to(followed));
        Ok(())
    }

    fn search_target(&mut self, followed: &Followed, queue: &mut Vec<Followed>) -> Result {
        let Followed { landing, reading } = followed;
        let old_file = self.old_file(landing.file);
        // A new file has entries of its own, but not for what has moved into it.
        if old_file.is_none() && !self.moves.has_arrivals(self.versions(), landing.file) {
            return Ok(());
        }
        let pointer = &landing.place.pointer;
        self.budget.visit(pointer.len())?;
        let text = old_file.is_some_and(|file| self.old.is_unused(file, pointer));
        let wanted = Wanted { destinations: true, text };
        let value = self.new.files.value(landing.node());
        let first = self.entries.len();
        self.search(&Cursor::start(landing.file, value, pointer, vec![*reading]), wanted, queue)?;
        for entry in &mut self.entries[first..] {
            entry.change.trail.clone_from(&entry.change.pointer);
        }
        Ok(())
    }

    fn search(
        &mut self,
        cursor: &Cursor<'_>,
        mut wanted: Wanted,
        queue: &mut Vec<Followed>,
    ) -> Result {
        self.budget.visit(cursor.text_len())?;
        let links = self.new.links(cursor);
        if let Some(note) = links.and_then(Links::fault) {
            return self.push_part(cursor, Class::Unreadable, note);
        }
        for link in links.into_iter().flat_map(Links::all) {
            self.follow(cursor, link, queue)?;
        }
        match cursor.class() {
            Class::Destination if wanted.destinations => {
                self.push_part(cursor, Class::Destination, COMES_ALONG)?;
                wanted = Wanted { destinations: false, text: false };
            }
            Class::Instruction if wanted.text => {
                self.push_part(cursor, Class::Instruction, COMES_ALONG)?;
                wanted.text = false;
            }
            _ => {}
        }
        self.new.children(cursor).try_for_each(|child| self.search(&child, wanted, queue))
    }

    fn follow(&mut self, site: &Cursor<'_>, link: &Link, queue: &mut Vec<Followed>) -> Result {
        match link {
            Link::Value(landing) => {
                for reading in site.readings.iter().map(|reading| reading.target()) {
                    self.budget.align(1)?;
                    queue.push(Followed { landing: landing.clone(), reading });
                }
                Ok(())
            }
            Link::Text(file) => self.text_coming_into_use(*file),
            _ => Ok(()),
        }
    }

    fn text_coming_into_use(&mut self, file: FileId) -> Result {
        let old = self.old_file(file);
        let is_unused = old.is_some_and(|old| !self.old.is_in_use(Target::Text(old)));
        let Some(text) = self.new.files[file].text().filter(|_| is_unused) else { return Ok(()) };
        self.budget.spend(text.len())?;
        let change = self.new.change_of(file, self.new.text_class(file))?.noted(COMES_ALONG);
        self.push(Change { new: Some(Json::string(text)), ..change })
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

const COMES_ALONG: &str = "comes with something new";
