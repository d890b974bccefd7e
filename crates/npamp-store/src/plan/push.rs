//! The plan for one pushed document.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Role, Tree};
use npamp_model::{Format, Listing, Snapshot, path, usual_path};
use npamp_trust::{Refusal, Release, Signed};

use super::{Content, Plan, check_source_count};
use crate::contents::{Contents, Place, room_name};
use crate::error::Cause;
use crate::{Error, Layout, layout};

/// One document to store. If it carries a release, that lists it.
pub(crate) struct Push<'a> {
    mapping: &'a dyn Format,
    role: &'a Role,
    files: BTreeMap<String, Bytes>,
    release: Option<Signed<Release>>,
    /// That of a main document's tree, which holds its sources too.
    listing: Option<Listing>,
}

/// The sources that wait for a push's main document.
#[derive(Clone, Copy)]
struct Room<'a> {
    number: u64,
    place: &'a Place,
}

/// Where the sources that go with a main document come from. Any other is dropped.
#[derive(Default)]
struct Choice {
    waiting: BTreeSet<String>,
    current: BTreeSet<String>,
}

impl<'a> Push<'a> {
    pub(crate) fn new(
        mapping: &'a dyn Format,
        role: &'a Role,
        set: &DocumentSet,
        tree: Option<&Tree>,
    ) -> Result<Self, Error> {
        let mut listing = None;
        let files = if *role == Role::Main {
            let mut bundle = Bundle::new(set.clone());
            bundle.tree = tree.cloned().map(Arc::new);
            let snapshot = Snapshot::new(mapping, bundle)?;
            listing = snapshot.listing().cloned();
            layout::files(&snapshot)
        } else {
            layout::set_files(mapping.file_name(), &usual_path(mapping, role, set)?, set)
        };
        let release = Release::carried_by(set).map_err(|error| Cause::Format(error).about(role))?;
        if let Some(release) = &release {
            check_source_count(release.unverified().source_ids().count())?;
            check_listed(release.unverified(), mapping, role, set)?;
        }
        Ok(Self { mapping, role, files, release, listing })
    }

    /// Whether its plan depends on the digests of the sources that are held.
    pub(crate) fn compares_sources(&self) -> bool {
        *self.role == Role::Main && (self.release.is_some() || self.listing.is_some())
    }

    /// The file of its release, if it carries one.
    pub(crate) fn release_file(&self) -> Option<&Bytes> {
        self.mapping
            .file_names()
            .into_iter()
            .find_map(|main| self.files.get(&layout::release_name(main)))
    }

    /// Decides. If it [compares sources](Self::compares_sources), `held` must have their digests.
    pub(crate) fn plan(&self, held: &Contents, waiting_limit: u64) -> Result<Plan, Error> {
        match self.role {
            Role::Main if let Some(listing) = &self.listing => Ok(self.plan_tree(held, listing)),
            Role::Main => self.plan_main(held),
            Role::Source(id)
                if held.tree.layout == Layout::Usual && self.belongs_in(&held.current) =>
            {
                self.add_to("", &held.current, id)
            }
            Role::Source(id) => self.set_aside(held, id, waiting_limit),
        }
    }

    /// Puts the tree in place, with the proofs that came with its sources.
    fn plan_tree(&self, held: &Contents, listing: &Listing) -> Plan {
        let executables = self.mapping.takes_folders().then(|| listing.executables());
        let mut plan = Plan { layout: Some(Layout::Listed), executables, ..Plan::default() };
        plan.drop.extend(held.current.files.keys().cloned());
        if let Some(room) = self.room(held) {
            plan.drop.insert(room_name(room.number));
            take_source_proofs(&mut plan, &room_name(room.number), room.place, listing);
        } else if self.belongs_in(&held.current) {
            take_source_proofs(&mut plan, "", &held.current, listing);
        }
        plan.write_all("", &self.files);
        plan
    }

    /// Puts the main document in place, together with the sources that go with it.
    fn plan_main(&self, held: &Contents) -> Result<Plan, Error> {
        let room = self.room(held);
        let choice = self.choose_sources(&held.current, room)?;
        let mut plan = Plan { layout: Some(Layout::Usual), ..Plan::default() };
        for path in held.current.files.keys() {
            if !serves(path, &choice.current) {
                plan.drop.insert(path.clone());
            }
        }
        if let Some(room) = room {
            let name = room_name(room.number);
            for path in room.place.files.keys().filter(|path| serves(path, &choice.waiting)) {
                plan.write(path.clone(), Content::CopyOf(path::join(&name, path)));
            }
            plan.drop.insert(name);
        }
        plan.write_all("", &self.files);
        Ok(plan)
    }

    fn choose_sources(&self, current: &Place, room: Option<Room<'_>>) -> Result<Choice, Error> {
        let Some(release) = self.release.as_ref().map(Signed::unverified) else {
            // Nothing says which sources belong: those that waited, or else those that are there.
            return Ok(match room {
                Some(room) => Choice { waiting: room.place.source_ids(), ..Choice::default() },
                None => Choice { current: current.source_ids(), ..Choice::default() },
            });
        };
        let waiting = room.map(|room| intact_sources(room.place, release)).unwrap_or_default();
        let current = &intact_sources(current, release) - &waiting;
        for id in release.source_ids() {
            let is_here = waiting.contains(id) || current.contains(id);
            if !is_here && !self.mapping.restricted_sources().contains(&id) {
                return Err(Error::MissingSource { id: id.to_owned() });
            }
        }
        Ok(Choice { waiting, current })
    }

    /// Makes the source `id` wait with the others of its release.
    fn set_aside(&self, held: &Contents, id: &str, limit: u64) -> Result<Plan, Error> {
        if let Some(room) = self.room(held) {
            self.check_size(room.place, id, limit)?;
            return self.add_to(&room_name(room.number), room.place, id);
        }
        let empty = Place::default();
        self.check_size(&empty, id, limit)?;
        let number = held.rooms.keys().next_back().map_or(0, |last| last.saturating_add(1));
        let mut plan = self.add_to(&room_name(number), &empty, id)?;
        let oldest = held.rooms.keys().rev().skip(MAX_ROOMS - 1);
        plan.drop.extend(oldest.copied().map(room_name));
        Ok(plan)
    }

    /// Adds or replaces the source `id` in `place`, which is the folder `dir`.
    fn add_to(&self, dir: &str, place: &Place, id: &str) -> Result<Plan, Error> {
        let mut ids = place.source_ids();
        ids.retain(|other| self.allows(other));
        ids.insert(id.to_owned());
        check_source_count(ids.len())?;

        let mut plan = Plan::default();
        for path in place.files.keys() {
            let Some(owner) = layout::owning_source(path) else { continue };
            if owner == id || !self.allows(&owner) {
                plan.drop.insert(path::join(dir, path));
            }
        }
        plan.write_all(dir, &self.files);
        Ok(plan)
    }

    fn check_size(&self, room: &Place, id: &str, limit: u64) -> Result<(), Error> {
        let mut lens: Vec<u64> = self.files.values().map(|octets| octets.len() as u64).collect();
        for (path, file) in &room.files {
            let is_replaced =
                self.files.contains_key(path) || layout::owning_source(path).as_deref() == Some(id);
            if !is_replaced {
                lens.push(file.len);
            }
        }
        let size = lens.into_iter().map(|len| len.max(MIN_FILE_SIZE)).fold(0, u64::saturating_add);
        if size > limit {
            return Err(Error::WaitingTooLarge { limit });
        }
        Ok(())
    }

    fn room<'held>(&self, held: &'held Contents) -> Option<Room<'held>> {
        let (&number, place) = held.rooms.iter().find(|(_, place)| self.belongs_in(place))?;
        Some(Room { number, place })
    }

    /// Whether `place` has the same release, or like this document has none.
    fn belongs_in(&self, place: &Place) -> bool {
        place.release.as_ref() == self.release_file()
    }

    /// Whether the source `id` may lie beside this document.
    fn allows(&self, id: &str) -> bool {
        let Some(release) = &self.release else { return true };
        release.unverified().source_ids().any(|listed| listed == id)
    }
}

/// Copies the proofs of each source in `place`, the folder `dir`, to where `listing` has that very source.
fn take_source_proofs(plan: &mut Plan, dir: &str, place: &Place, listing: &Listing) {
    let copy_of = |path| Content::CopyOf(path::join(dir, path));
    for (source, file) in &place.files {
        let root = layout::stored_source(source).and_then(|id| listing.root(&Role::Source(id)));
        let Some(root) = root.filter(|root| file.sha256.as_ref() == Some(&root.sha256)) else {
            continue;
        };
        for path in place.files.keys() {
            if layout::is_shared(path) {
                plan.write(path.clone(), copy_of(path));
            } else if layout::proof_file(source, path).is_some() {
                plan.write(format!("{}{}", root.path, &path[source.len()..]), copy_of(path));
            }
        }
    }
}

fn check_listed(
    release: &Release,
    mapping: &dyn Format,
    role: &Role,
    set: &DocumentSet,
) -> Result<(), Refusal> {
    if *role != Role::Main {
        return release.check_document(role, &set.sha256().hex());
    }
    // This also checks the release's format. Its sources are looked for later.
    match release.check_bundle(mapping, &Bundle::new(set.clone())) {
        Err(Refusal::Missing(_)) => Ok(()),
        outcome => outcome,
    }
}

/// The ids of the sources in `place` whose every file has the digest that `release` lists.
fn intact_sources(place: &Place, release: &Release) -> BTreeSet<String> {
    let mut intact = place.source_ids();
    for (path, file) in &place.files {
        let Some(id) = layout::stored_source(path) else { continue };
        let role = Role::Source(id.clone());
        let is_listed = |sha256: &String| release.check_document(&role, sha256).is_ok();
        if !file.sha256.as_ref().is_some_and(is_listed) {
            intact.remove(&id);
        }
    }
    intact
}

/// Whether the stored file at `path` is one of the sources `ids`, or a proof or key that they may need.
fn serves(path: &str, ids: &BTreeSet<String>) -> bool {
    match layout::owning_source(path) {
        Some(id) => ids.contains(&id),
        None => layout::is_shared(path) && !ids.is_empty(),
    }
}

/// A push of one more release takes the place of the one that has waited longest.
const MAX_ROOMS: usize = 4;
/// What the smallest file counts for, so that the limit on octets also bounds their number.
const MIN_FILE_SIZE: u64 = 4096;
