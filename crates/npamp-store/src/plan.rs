//! Deciding how a stored folder changes. Nothing here touches a file.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Mapping, Role};
use npamp_trust::{Release, Signed};

use crate::cause::Cause;
use crate::held::{Held, Place, WAITING};
use crate::{Error, layout};

/// One change to a folder. Every file that it does not name is kept.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// The files to write, by path.
    pub(crate) write: BTreeMap<String, Content>,
    /// The files to drop, and the folders to drop with all that they hold.
    pub(crate) drop: BTreeSet<String>,
}

#[derive(Debug)]
pub(crate) enum Content {
    Octets(Bytes),
    /// Those of the folder's file at this path.
    CopyOf(String),
}

/// One document to store.
pub(crate) struct Push<'a> {
    mapping: &'a dyn Mapping,
    role: &'a Role,
    files: BTreeMap<String, Bytes>,
    release: Option<Signed<Release>>,
}

impl<'a> Push<'a> {
    pub(crate) fn new(
        mapping: &'a dyn Mapping,
        role: &'a Role,
        set: &DocumentSet,
    ) -> Result<Self, Error> {
        let files = layout::set_files(mapping, role, set)?;
        let release = Release::carried_by(set).map_err(|error| Cause::Format(error).about(role))?;
        Ok(Self { mapping, role, files, release })
    }

    /// Whether `place` has the same release, or like this document has none.
    fn belongs_in(&self, place: &Place) -> bool {
        let name = layout::release_name(self.mapping.file_name());
        place.release.as_ref() == self.files.get(&name)
    }

    /// Whether the stored file at `path` is this document's, or is of a source that its release lacks.
    fn supersedes(&self, path: &str) -> bool {
        let Some(id) = layout::owning_source(path) else {
            return *self.role == Role::Main && layout::belongs_to(self.mapping.file_name(), path);
        };
        if matches!(self.role, Role::Source(own) if *own == id) {
            return true;
        }
        let Some(release) = &self.release else { return false };
        !release.unverified().source_ids().any(|listed| listed == id)
    }
}

impl Plan {
    /// Makes the folder hold `files` and no other document.
    pub(crate) fn replace(held: &Held, files: &BTreeMap<String, Bytes>) -> Self {
        let mut plan = Self::default();
        plan.drop.extend(held.current.files.iter().cloned());
        if held.waiting.is_some() {
            plan.drop.insert(WAITING.to_owned());
        }
        plan.write_all("", files);
        plan
    }

    /// Stores one document.
    pub(crate) fn store(held: &Held, push: &Push<'_>) -> Self {
        let waiting = held.waiting.as_ref().filter(|place| push.belongs_in(place));
        match (push.role, waiting) {
            (Role::Main, Some(waiting)) => Self::complete(held, waiting, push),
            (Role::Main, None) => Self::update(held, push),
            (Role::Source(_), _) if push.belongs_in(&held.current) => Self::update(held, push),
            (Role::Source(_), _) => Self::set_aside(held, push),
        }
    }

    /// Puts a main document in place together with the sources that waited for it.
    fn complete(held: &Held, waiting: &Place, push: &Push<'_>) -> Self {
        let mut plan = Self::replace(held, &push.files);
        for path in &waiting.files {
            if !push.files.contains_key(path) {
                plan.write(path.clone(), Content::CopyOf(layout::join(WAITING, path)));
            }
        }
        plan
    }

    /// Replaces one document where readers see it.
    fn update(held: &Held, push: &Push<'_>) -> Self {
        let mut plan = Self::default();
        plan.drop.extend(held.current.files.iter().filter(|path| push.supersedes(path)).cloned());
        plan.write_all("", &push.files);
        plan
    }

    /// Makes a source wait, in the place of any that wait for another release.
    fn set_aside(held: &Held, push: &Push<'_>) -> Self {
        let mut plan = Self::default();
        if held.waiting.as_ref().is_some_and(|place| !push.belongs_in(place)) {
            plan.drop.insert(WAITING.to_owned());
        }
        plan.write_all(WAITING, &push.files);
        plan
    }

    fn write_all(&mut self, dir: &str, files: &BTreeMap<String, Bytes>) {
        for (path, octets) in files {
            self.write(layout::join(dir, path), Content::Octets(octets.clone()));
        }
    }

    pub(crate) fn write(&mut self, path: String, content: Content) {
        self.drop.remove(&path);
        self.write.insert(path, content);
    }

    /// Whether the file or folder at `path` stays, given that the folder above it does.
    pub(crate) fn keeps(&self, path: &str) -> bool {
        !self.write.contains_key(path) && !self.drop.contains(path)
    }
}

#[cfg(test)]
mod tests;
