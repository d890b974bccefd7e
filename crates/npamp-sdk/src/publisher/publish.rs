use std::path::Path;

use npamp_cc_doc::Role;
use npamp_crypto::{PublicKey, SigningKey};
use npamp_model::{Format, Listing};
use npamp_store::{Finding, Folder, Loaded, Loader, Locked, Trees, layout, write_file};
use npamp_trust::{Refusal, Release, Revocations, Signed};

use super::portable;
use super::signing::{ReleaseFile, check_not_revoked, check_unambiguous, handles, sign};
use super::succession::{Draft, Terms};
use crate::report::Published;
use crate::tenure::Tenure;
use crate::{Events, Misuse, Result, Settings, Unpublishable, Warning, coverage, mappings};

/// A release that has been written.
pub(super) struct Written {
    pub(super) report: Published,
    /// The folder, as it is with that release.
    pub(super) folder: Loaded,
}

/// The warnings of one run. All come before the first signature, so that they can prevent it.
struct Warnings<'a> {
    events: &'a Events,
    given: Vec<Warning>,
}

pub(super) fn publish(
    path: &Path,
    draft: &Draft,
    keys: &[SigningKey],
    settings: &Settings,
) -> Result<Written> {
    let mut loader = loader(path, settings)?;
    let mapping = &*loader.mapping.clone();
    let (folder, _) = Folder::holding(path)?;
    let folder = folder.with_timeout(settings.timeout);
    let _lock = Locked::from(folder.lock()?);
    let loaded = load(&loader, path, folder.root())?;
    check_not_revoked(folder.root(), handles(keys))?;
    if let Some(tree) = &loaded.bundle.tree {
        portable::check(&Listing::from_json(tree.listing()).map_err(Refusal::MalformedListing)?)?;
    }
    let mut warnings = Warnings { events: &settings.events, given: Vec::new() };
    review(mapping, &loaded, folder.root(), &mut warnings)?;
    let uncovered = coverage::of_folder(mapping, &loaded, true)?;
    coverage::accept_to_sign(&uncovered, settings)?;

    let signers: Vec<_> = keys.iter().map(SigningKey::public_key).collect();
    let tenure = Tenure::of(signers.iter().copied(), Some(&draft.name), &loaded)
        .map_err(Unpublishable::Refused)?;
    let Terms { serial, expires } = Terms::decide(draft, &signers, tenure.trusted(), &loaded)?;
    let mut release = Release::draft(mapping, &loaded.bundle, &draft.name, serial, expires)
        .map_err(Misuse::Statement)?;
    warn_of_dropped_signers(&signers, &loaded, &mut warnings);
    if let Some(key) = tenure.shared {
        warnings.give(Warning::SeveralRoots(key));
    }
    let last_name = loaded.release.as_ref().map(|last| last.unverified().name());
    if let Some(name) = last_name.filter(|name| *name != draft.name) {
        warnings.give(Warning::Renamed(name.into()));
    }
    warnings.of_folder(&loaded.found(&[Finding::StaleSignature]));
    if draft.strict && !warnings.given.is_empty() {
        return Err(Unpublishable::Strict(warnings.given).into());
    }

    if draft.upload.is_some() {
        warn_of_restricted(mapping, &loaded, draft, &settings.events);
    }

    let file = ReleaseFile::of(&loaded, folder.root());
    for key in keys {
        sign(&mut release, key, &file.path)?;
    }
    write_listing(&loaded, folder.root())?;
    let report = file.write(&release, &tenure, uncovered)?;
    loader.trees = Trees::Released;
    Ok(Written { report, folder: loader.load_path(path)? })
}

pub(super) fn loader(path: &Path, settings: &Settings) -> Result<Loader> {
    let mapping = match &settings.mapping {
        Some(mapping) => mapping.clone(),
        None => mappings::to_publish(path, settings)?,
    };
    let mut loader = settings.loader(mapping);
    loader.trees = Trees::Crawled;
    Ok(loader)
}

/// Refuses a folder with a damaged statement, whose meaning the next release has to respect.
fn load(loader: &Loader, path: &Path, root: &Path) -> Result<Loaded> {
    let loaded = loader.load_path(path)?;
    if let Err(cause) = Release::carried_by(&loaded.bundle.main) {
        let file = ReleaseFile::of(&loaded, root).path;
        return Err(Unpublishable::DamagedRelease { file, cause }.into());
    }
    let damaged = loaded.found(&[Finding::DamagedRevocation]);
    if !damaged.is_empty() {
        return Err(Unpublishable::DamagedRevocation(damaged).into());
    }
    check_unambiguous(&loaded)?;
    // A stored folder's tree is not read anew, so a damaged one cannot be signed as it is.
    if loaded.layout.is_some() && loaded.needs_tree() {
        return Ok(loaded.fresh()?);
    }
    Ok(loaded)
}

fn write_listing(loaded: &Loaded, root: &Path) -> Result<()> {
    let file = root.join(layout::listing_name(&loaded.anchor));
    match &loaded.bundle.tree {
        Some(tree) => write_file(&file, tree.listing())?,
        // Nothing reads the listing of an earlier release, so it does no harm if it stays.
        None => drop(std::fs::remove_file(file)),
    }
    Ok(())
}

impl Warnings<'_> {
    fn give(&mut self, warning: Warning) {
        self.events.warn(warning.clone());
        self.given.push(warning);
    }

    fn of_folder(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.give(Warning::Folder(warning.clone())));
    }
}

fn review(
    mapping: &dyn Format,
    loaded: &Loaded,
    root: &Path,
    warnings: &mut Warnings<'_>,
) -> Result<()> {
    let main = root.join(&loaded.files[&Role::Main]);
    let document = loaded.bundle.main.octets();
    let sources: Vec<_> = loaded.bundle.sources.iter().map(|(id, set)| (&id[..], &**set)).collect();
    let reviewed = mapping.review(document, &sources, &loaded.crawled);
    let remarks =
        reviewed.map_err(|reason| Unpublishable::Review { file: main.clone(), reason })?;
    warnings.of_folder(&loaded.warnings());
    warnings.of_folder(&loaded.crawled.warnings);
    for remark in remarks {
        warnings.give(Warning::Folder(format!("{}: {remark}", main.display())));
    }
    Ok(())
}

fn warn_of_dropped_signers(signers: &[&PublicKey], loaded: &Loaded, warnings: &mut Warnings<'_>) {
    let revocations = Revocations::signed_in(&loaded.revocations);
    for earlier in loaded.release.iter().flat_map(Signed::claimed_keys) {
        let is_revoked = revocations.iter().any(|(signer, _)| signer.key == earlier.handle());
        if !signers.contains(&earlier) && !is_revoked {
            warnings.give(Warning::SignerDropped(earlier.handle()));
        }
    }
}

/// Either is what the caller asked for, so neither fails a strict run.
fn warn_of_restricted(mapping: &dyn Format, loaded: &Loaded, draft: &Draft, events: &Events) {
    let warning =
        if draft.uploads_restricted { Warning::RestrictedUpload } else { Warning::Withheld };
    for id in mapping.restricted_sources() {
        if loaded.bundle.sources.contains_key(*id) {
            events.warn(warning((*id).into()));
        }
    }
}
