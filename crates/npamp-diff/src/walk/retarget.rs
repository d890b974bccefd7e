//! References that lead elsewhere, whether or not their text has changed.

use npamp_model::Class;

use super::Walk;
use super::behind::{Job, Pair};
use crate::Change;
use crate::budget::Result;
use crate::change::Inline;
use crate::cursor::Cursor;
use crate::files::FileId;
use crate::link::{Link, Links};
use crate::survey::Target;
use crate::version::Version;

/// A reference in each version, or a reference and the value that it stands in for.
#[derive(Clone, Copy)]
struct Sites<'a> {
    old: &'a Cursor<'a>,
    new: &'a Cursor<'a>,
}

impl Walk<'_> {
    /// Deals with two values if they are references, or one stands in for the other, and says so.
    pub(super) fn retargeted(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result<bool> {
        let sites = Sites { old, new };
        if let (Some(old_links), Some(new_links)) = (self.old.links(old), self.new.links(new)) {
            self.references(sites, old_links, new_links)?;
            return Ok(true);
        }
        let has_reference = |cursor: &Cursor<'_>| cursor.value.get("$ref").is_some();
        match (sole_links(self.old, old), sole_links(self.new, new)) {
            (None, Some(links)) if !has_reference(old) => {
                let value = Some(Target::Value(old.node()));
                for link in links.all() {
                    self.push_retarget(sites, value, link, "now a reference")?;
                }
            }
            (Some(links), None) if !has_reference(new) => {
                let change = self.site_change(sites, "no longer a reference")?;
                let pair = Pair::at(new, Target::of(links.main()), Target::Value(new.node()));
                self.push_with_job(
                    Change { inline: Some(Inline::New), ..change },
                    Job::Compare(pair),
                )?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn references(&mut self, sites: Sites<'_>, old: &Links, new: &Links) -> Result {
        let is_same_text = sites.old.value.text() == sites.new.value.text();
        if is_same_text {
            self.unless_same_place(sites, old.main(), new.main(), "now leads elsewhere")?;
        } else if self.is_same_target(old.main(), new.main()) {
            self.push_respelled(sites)?;
        } else {
            self.push_retarget(sites, Target::of(old.main()), new.main(), "points elsewhere")?;
        }
        for (old, new) in old.others_beside(new) {
            self.budget.visit(0)?;
            let note = "leads elsewhere for some readers";
            match new.fault() {
                Some(_) if !is_same_text => self.push_retarget(sites, None, new, note)?,
                _ => self.unless_same_place(sites, old, new, note)?,
            }
        }
        Ok(())
    }

    /// A target that differs in its own place has entries of its own.
    fn unless_same_place(
        &mut self,
        sites: Sites<'_>,
        old: &Link,
        new: &Link,
        note: &str,
    ) -> Result {
        if self.is_same_place(old, new) {
            return Ok(());
        }
        let (Some(old_target), Some(new_target)) = (Target::of(old), Target::of(new)) else {
            return self.push_retarget(sites, Target::of(old), new, note);
        };
        let change = self.site_change(sites, note)?;
        self.push_if_targets_differ(change, Pair::at(sites.new, Some(old_target), new_target))
    }

    /// Whether two links lead to what is compared in its own place.
    fn is_same_target(&self, old: &Link, new: &Link) -> bool {
        match (Target::of(old), Target::of(new)) {
            (Some(Target::Value(_)), Some(Target::Value(_)))
            | (Some(Target::Text(_)), Some(Target::Text(_))) => self.is_same_place(old, new),
            _ => false,
        }
    }

    /// Behind another reference, only what the two stand for counts.
    fn push_respelled(&mut self, sites: Sites<'_>) -> Result {
        if self.behind.is_in_job() {
            return Ok(());
        }
        let change = self.site_change(sites, SAME_TARGET)?;
        self.push(change)
    }

    fn is_same_place(&self, old: &Link, new: &Link) -> bool {
        match (old, new) {
            (Link::Value(old), Link::Value(new)) => {
                let is_same_way = old.place.pointer == new.place.pointer
                    && !old.place.is_in_list
                    && !new.place.is_in_list;
                let is_paired = || self.behind.are_counterparts(old.node(), new.node());
                (is_same_way && self.is_same_file(old.file, new.file)) || is_paired()
            }
            (Link::NotPinned, Link::NotPinned) | (Link::Nowhere, Link::Nowhere) => true,
            (Link::Inert, Link::Inert) => true,
            // The file's own entry says that it now reads in another way.
            _ => match (file_of(old), file_of(new)) {
                (Some(old), Some(new)) => self.is_same_file(old, new),
                _ => false,
            },
        }
    }

    fn push_retarget(
        &mut self,
        sites: Sites<'_>,
        old: Option<Target>,
        new: &Link,
        note: &str,
    ) -> Result {
        let change = self.site_change(sites, note)?;
        if let Some(fault) = new.fault() {
            return self.push(Change { class: Class::Unreadable, ..change }.noted(fault));
        }
        match Target::of(new) {
            Some(new) => {
                let inline = (old == Some(Target::Value(sites.old.node()))).then_some(Inline::Old);
                self.push_with_job(
                    Change { inline, ..change },
                    Job::Compare(Pair::at(sites.new, old, new)),
                )
            }
            None => self.push(change),
        }
    }

    /// It has the class of the reference's own text, until that of its targets is known.
    fn site_change(&self, Sites { old, new }: Sites<'_>, note: &str) -> Result<Change> {
        let own_classes = new.readings.iter().filter_map(|reading| reading.own_class());
        let class = own_classes.fold(Class::Other, Class::min);
        Ok(self.change(old, new, class)?.noted(note))
    }
}

/// The links of a map that has nothing but a `$ref`.
fn sole_links<'a>(version: &'a Version<'_>, map: &Cursor<'_>) -> Option<&'a Links> {
    if map.value.members().len() != 1 {
        return None;
    }
    let links = version.links(&map.member("$ref", map.value.get("$ref")?))?;
    (*links.main() != Link::Inert).then_some(links)
}

fn file_of(link: &Link) -> Option<FileId> {
    match link {
        Link::Value(landing) => Some(landing.file),
        Link::Text(file) | Link::Unparsed(file) => Some(*file),
        Link::Nowhere | Link::NotPinned | Link::Inert => None,
    }
}

pub(super) const SAME_TARGET: &str = "another way to the same target";
