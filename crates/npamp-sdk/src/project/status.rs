//! The state of each pin in and below a folder. Everything here blocks, and nothing writes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::manifest::Manifest;
use super::pin::{canonical, relative};
use super::session::Session;
use super::withheld::{Log, Sighting};
use super::{Project, forms, hosts, pinned};
use crate::report::{PinState, PinStatus, Status, Withheld};
use crate::{Error, PinError, Result, Settings};

/// Checks each pin of the project that `start` is in, and of every project below `start`, as in a monorepo.
///
/// It is offline, and it blocks. It looks in no folder that git ignores, and follows no link.
pub fn status(start: impl AsRef<Path>, settings: &Settings) -> Result<Status> {
    let start = canonical(start.as_ref())?;
    let mut faults = Vec::new();
    let mut roots = roots_below(&start, &mut faults);
    roots.extend(Project::find(&start).ok().map(|project| project.root));
    if roots.is_empty() {
        return Err(PinError::NoProject(start).into());
    }

    let mut pins = Vec::new();
    for root in roots {
        let project = PathBuf::from(relative(&root, &start)?);
        let outcome = Session::read(root, settings.clone()).and_then(|session| {
            pins.extend(session.names().into_iter().map(|name| of_pin(&session, &project, name)));
            faults.extend(
                hosts::faults(&session)?.iter().map(|it| format!("{}: {it}", project.display())),
            );
            session.stray_failures()
        });
        let errors = outcome.map_or_else(
            |error| vec![error],
            |strays| strays.into_iter().map(|it| it.error).collect(),
        );
        faults.extend(errors.iter().map(|error| format!("{}: {error}", project.display())));
    }
    Ok(Status { ok: faults.is_empty() && pins.iter().all(|pin| pin.fault.is_none()), pins, faults })
}

/// A pinned folder may hold an `npamp.toml` of its publisher's, which is no project here.
fn roots_below(start: &Path, faults: &mut Vec<String>) -> BTreeSet<PathBuf> {
    let is_searched = |entry: &DirEntry| {
        let is_of_pins = entry.file_name() == pinned::FOLDER
            && entry.path().with_file_name(Manifest::NAME).exists();
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_passed_over =
            entry.file_name().to_str().is_some_and(npamp_model::path::is_housekeeping);
        is_folder && !is_of_pins && !is_passed_over
    };
    let mut roots = BTreeSet::new();
    for entry in
        WalkBuilder::new(start).hidden(false).ignore(false).filter_entry(is_searched).build()
    {
        match entry {
            Ok(entry) if entry.path().join(Manifest::NAME).symlink_metadata().is_ok() => {
                roots.insert(entry.into_path());
            }
            Err(error) if error.io_error().is_some() => {
                faults.push(format!("a folder that may hold a project cannot be read: {error}"));
            }
            _ => {}
        }
    }
    roots
}

fn of_pin(session: &Session, project: &Path, name: String) -> PinStatus {
    let declared = session.manifest.pins.get(&name);
    let entry = session.lock.pins.get(&name);
    let fault = session.check(&name).err();
    let state = match &fault {
        Some(Error::Pin(PinError::NotApproved(_) | PinError::PolicyEdited(_))) => {
            PinState::Unapproved
        }
        Some(Error::Pin(PinError::Revoked { .. })) => PinState::Revoked,
        Some(_) => PinState::Altered,
        None if declared.is_none() => PinState::Undeclared,
        None if entry.is_some_and(|entry| entry.expired_at().is_some()) => PinState::Expired,
        None => PinState::Ok,
    };
    session.warn_if_ignored(&name);

    let release = entry.and_then(|entry| entry.release.as_ref());
    let roots = entry.iter().flat_map(|entry| &entry.signers).map(|signer| signer.root.to_string());
    let identity = entry.and_then(|entry| entry.policy.trust_identity.clone());
    let oms_signers = entry.and_then(|entry| entry.policy.oms_signers().ok()).unwrap_or_default();
    let oms_signer = oms_signers.first().map(ToString::to_string);
    PinStatus {
        project: project.into(),
        origin: declared.map(|pin| pin.origin_in_words()).or_else(|| entry?.origin.clone()),
        digest: entry.map(|entry| entry.digest()),
        commit: entry.and_then(|entry| entry.commit.clone()),
        into: entry.map(|entry| entry.policy.into.clone()).unwrap_or_default(),
        release: release.map(|release| release.name.clone()),
        serial: release.map(|release| release.serial),
        signers: BTreeSet::from_iter(roots).into_iter().chain(identity).chain(oms_signer).collect(),
        valid_until: entry.and_then(|entry| entry.valid_until.clone()),
        state,
        fault: fault.map(|fault| fault.to_string()),
        withheld: withheld(session, &name),
        pin: name,
    }
}

/// A colleague's approval may have come since.
fn withheld(session: &Session, name: &str) -> Vec<Withheld> {
    let log = Log::of(&session.root, name, &session.settings);
    let mut sightings = log.map(|log| log.read()).unwrap_or_default();
    if !sightings.is_empty()
        && let Ok(approved) = forms::load(session, name)
    {
        sightings.retain(|it| {
            !approved.approves(&it.definition) && !approved.denies(it.definition.item())
        });
    }
    let shown = |it: Sighting| Withheld {
        item: it.definition.item().to_string(),
        at: humantime::format_rfc3339_seconds(it.at).to_string(),
    };
    sightings.into_iter().map(shown).collect()
}
