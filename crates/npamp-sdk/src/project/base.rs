//! The pins as git has them at a commit, against those here. Everything here blocks, and nothing writes.
//!
//! Whoever proposes a change writes the lock as well as the pinned files, so the lock's word is not
//! taken: a signed pin is verified again, and a file that its documents do not account for is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bytes::Bytes;
use npamp_diff::{Change, Class};
use npamp_git::{File, Repository};
use npamp_store::FileSet;
use toml_edit::DocumentMut;

use super::lock::{Entry, Lock, Released};
use super::manifest::Manifest;
use super::pin::Declared;
use super::places::{self, Place};
use super::session::Session;
use super::version::Version;
use super::{pinned, review, toml_file};
use crate::report::{Changes, Failed, Outcome};
use crate::{PinError, Result, Warning};

/// A project at a commit.
struct Base {
    repository: Repository,
    files: Vec<File>,
    declared: BTreeMap<String, Declared>,
    approved: BTreeMap<String, Entry>,
}

pub(super) fn compare(
    session: &Session,
    revision: &str,
    asked: &[String],
) -> Result<Outcome<Changes>> {
    let base = Base::read(&session.root, revision)?;
    let earlier = base.declared.keys().chain(base.approved.keys()).cloned();
    let mut names: BTreeSet<_> = session.names().into_iter().chain(earlier).collect();
    if let Some(unknown) = asked.iter().find(|name| !names.contains(*name)) {
        return Err(PinError::unknown(unknown).into());
    }
    names.retain(|name| asked.is_empty() || asked.contains(name));

    let mut changes = Vec::new();
    let mut failures = if asked.is_empty() { session.stray_failures()? } else { Vec::new() };
    for name in names {
        let mut found =
            of_declarations(&name, base.declared.get(&name), session.manifest.pins.get(&name));
        match base.of_documents(session, &name) {
            Ok(more) => found.extend(more),
            Err(error) => failures.push(Failed { pin: name.clone(), error }),
        }
        found.iter_mut().for_each(|change| change.pin = Some(name.clone()));
        changes.append(&mut found);
    }
    Ok(Outcome::new(Changes::new(changes), failures))
}

impl Base {
    fn read(root: &Path, revision: &str) -> Result<Self> {
        let repository = Repository::at(root);
        let commit = repository.commit(revision)?;
        let files = repository.files(&commit, &[Manifest::NAME, Lock::NAME, pinned::FOLDER])?;
        let mut base =
            Self { repository, files, declared: BTreeMap::new(), approved: BTreeMap::new() };
        let shown = |name| format!("{revision}:{name}");
        let Some(manifest) = base.document(Manifest::NAME, &shown(Manifest::NAME))? else {
            return Err(PinError::NotAtBase(revision.into()).into());
        };
        base.declared = Manifest::pins_in(shown(Manifest::NAME).as_ref(), manifest)?;
        let lock = base.document(Lock::NAME, &shown(Lock::NAME))?;
        base.approved = Lock::of(shown(Lock::NAME).as_ref(), lock)?.pins;
        let kept_in: Vec<_> = base
            .approved
            .values()
            .flat_map(|it| &it.policy.into)
            .map(|it| it.trim_end_matches('/'))
            .collect();
        if !kept_in.is_empty() {
            base.files.extend(base.repository.files(&commit, &kept_in)?);
        }
        Ok(base)
    }

    fn document(&self, name: &str, shown: &str) -> Result<Option<DocumentMut>> {
        let Some(file) = self.files.iter().find(|file| file.path == name) else { return Ok(None) };
        if file.size > toml_file::MAX_LEN {
            return Err(toml_file::malformed(shown.as_ref(), "it is too large").into());
        }
        let octets = self.repository.read(std::slice::from_ref(file))?.concat();
        toml_file::parse(shown.as_ref(), &octets).map(Some)
    }

    fn of_documents(&self, session: &Session, name: &str) -> Result<Vec<Change>> {
        let earlier = self.approved.get(name);
        if !session.manifest.pins.contains_key(name) && !session.lock.pins.contains_key(name) {
            return Ok(Vec::from_iter(
                (!self.declared.contains_key(name)).then(|| review::removal(name)),
            ));
        }
        let entry = session.approved(name)?;
        session.check_not_revoked(name)?;
        let mut here = session.inspect(name, entry)?.into_version(&session.settings)?;
        let mut changes = self.tracked_litter(&session.root, name, &here)?;
        if earlier == Some(&here.entry) {
            return Ok(changes);
        }

        let dir = session.own_folder(name);
        let rebuilt = here.rebuilt(&session.root, &dir, &session.settings)?;
        changes.extend(unaccounted_files(&here, &rebuilt));
        // A folder may hold a renewal, of which the lock says nothing.
        if here.entry.files == entry.files || entry.executable != rebuilt.entry.executable {
            changes.extend(unproven_claim(name, entry, &rebuilt.entry));
        }
        here.entry.release = rebuilt.entry.release;
        let mut baseline = None;
        if let Some(earlier) = earlier {
            let files = self.pinned_files(
                &places::of(&session.root, name, earlier),
                earlier,
                session.room(name),
            )?;
            baseline = pinned::baseline(earlier, &[&files], &here, &session.settings);
            if baseline.is_none() {
                session.settings.events.warn(Warning::BaseLost(name.into()));
            }
        }
        changes.extend(review::changes(name, earlier, baseline.as_ref(), &here)?);
        changes.extend(other_origin(name, entry, session.manifest.pins.get(name)));
        if let Some(earlier) = earlier
            && session.check_successor(name, earlier, &here.entry).is_err()
        {
            changes.push(no_successor(name, earlier, &here.entry));
        }
        Ok(changes)
    }

    /// What an editor leaves counts for nothing on one machine. In a commit it would reach everyone unseen.
    fn tracked_litter(&self, root: &Path, name: &str, here: &Version) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for place in places::of(root, name, &here.entry) {
            let own: BTreeSet<_> = here
                .files
                .iter()
                .filter(|(path, _)| place.takes(path))
                .map(|(path, _)| place.locate(path))
                .collect();
            for tracked in self.repository.tracked(&place.path)? {
                if !own.contains(&tracked) && root.join(&tracked).symlink_metadata().is_ok() {
                    let label = "a file that git has, and the lock has not";
                    changes.push(Change::new(
                        &tracked,
                        "",
                        label,
                        Class::Unreadable,
                        None,
                        Some(&tracked),
                    ));
                }
            }
        }
        Ok(changes)
    }

    /// Those that `entry` names, as far as `room` goes.
    fn pinned_files(&self, places: &[Place], entry: &Entry, mut room: u64) -> Result<FileSet> {
        let located =
            |path: &String| Some(places.iter().find(|place| place.takes(path))?.locate(path));
        let paths: BTreeMap<_, _> =
            entry.files.keys().filter_map(|path| Some((located(path)?, path))).collect();
        let mut wanted = Vec::new();
        for file in self.files.iter().filter(|file| paths.contains_key(&file.path)) {
            if let Some(left) = room.checked_sub(file.size) {
                room = left;
                wanted.push(file.clone());
            }
        }
        let mut files = FileSet::default();
        for (file, octets) in wanted.iter().zip(self.repository.read(&wanted)?) {
            files.insert(paths[&file.path].clone(), octets.into())?;
        }
        Ok(files)
    }
}

/// Each key says where a pin comes from, or how it is reached. The lock tells of its policy.
fn of_declarations(name: &str, old: Option<&Declared>, new: Option<&Declared>) -> Vec<Change> {
    let change = |key: &str, label, old: Option<&str>, new: Option<&str>| {
        Change::new(
            Manifest::NAME,
            format!("/pin/{name}{key}"),
            label,
            Class::Destination,
            old,
            new,
        )
    };
    let (old, new) = match (old, new) {
        (None, None) => return Vec::new(),
        (Some(_), None) => return vec![review::removal(name)],
        (None, Some(new)) => {
            return vec![change("", "the pin", None, Some(&toml_file::to_text(new)))];
        }
        (Some(old), Some(new)) => (old.way_there(), new.way_there()),
    };
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let differing = keys.into_iter().filter(|key| old.get(*key) != new.get(*key));
    let of_key = |key: &String| {
        let [old, new] = [&old, &new].map(|keys| keys.get(key).map(String::as_str));
        change(&format!("/{key}"), "the origin", old, new)
    };
    differing.map(of_key).collect()
}

fn other_origin(name: &str, entry: &Entry, declared: Option<&Declared>) -> Option<Change> {
    let (declared, used) = (declared?.origin_in_words(), entry.origin.as_ref()?);
    let label = "the origin that it was approved from, which npamp.toml does not have";
    let pointer = format!("/pin/{name}/origin");
    (declared != *used).then(|| {
        Change::new(Lock::NAME, pointer, label, Class::Destination, Some(&declared), Some(used))
    })
}

fn no_successor(name: &str, old: &Entry, new: &Entry) -> Change {
    let in_words = |Released { name, serial }: &Released| format!("{name:?} serial {serial}");
    let [old, new] = [old, new].map(|entry| entry.release.as_ref().map(in_words));
    let label = "the release, which is older or another";
    Change::new(
        Lock::NAME,
        format!("/pin/{name}/release"),
        label,
        Class::Destination,
        old.as_deref(),
        new.as_deref(),
    )
}

/// A lower serial would let a rollback in, and other signers would outlast a revocation.
fn unproven_claim(name: &str, claimed: &Entry, proven: &Entry) -> Option<Change> {
    let [claimed, proven] = [claimed, proven].map(|entry| {
        let Entry { signers, valid_until, release, executable, .. } = entry.clone();
        toml_file::to_text(&Entry { signers, valid_until, release, executable, ..Entry::default() })
    });
    let label = "the lock's serial, expiry, signers or modes, which are not those of the proofs";
    let pointer = format!("/pin/{name}");
    (claimed != proven).then(|| {
        Change::new(Lock::NAME, pointer, label, Class::Destination, Some(&proven), Some(&claimed))
    })
}

/// Such as a view that was edited, with its digest in the lock.
fn unaccounted_files(here: &Version, rebuilt: &Version) -> Vec<Change> {
    let label = "a pinned file that is not what the pin's documents give";
    let others = here.files.iter().filter(|(path, octets)| rebuilt.files.get(path) != Some(octets));
    let change = |(path, octets): (&str, &Bytes)| {
        let content = String::from_utf8_lossy(octets);
        Change::new(path, "", label, Class::Unreadable, None, Some(&content))
    };
    others.map(change).collect()
}
