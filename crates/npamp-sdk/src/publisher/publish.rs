//! Signing a folder's release, and adding a signature to it.

use std::path::Path;
use std::time::SystemTime;

use npamp_cc_doc::Role;
use npamp_crypto::{PublicKey, SigningKey};
use npamp_model::{Format, Listing};
use npamp_store::{Finding, Folder, Loaded, Loader, Trees, layout, write_file};
use npamp_trust::{Context, Policy, Refusal, Release, Revocations, Signed};

use super::portable;
use super::signing::{ReleaseFile, check_not_revoked, check_unambiguous, handles, sign};
use super::succession::{Draft, Terms, check_inheritable};
use crate::acceptor::Acceptor;
use crate::origin::LocalFolder;
use crate::report::Published;
use crate::tenure::Tenure;
use crate::{Error, Events, Misuse, Result, Settings, Unpublishable, Warning, coverage, mappings};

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
    let _lock = folder.lock()?;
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

/// Signs the very payload that was verified, whatever happens to its file meanwhile.
pub(super) fn countersign(
    path: &Path,
    policy: Policy,
    keys: &[SigningKey],
    settings: &Settings,
) -> Result<Published> {
    if !policy.checks_authors() {
        return Err(Misuse::NobodyToCountersign.into());
    }
    let Acceptor { policy, .. } =
        Acceptor { settings: settings.clone(), ..Acceptor::new(policy) }.informed(None)?;
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Checked;
    let (folder, _) = Folder::holding(path)?;
    let folder = folder.with_timeout(settings.timeout);
    let _lock = folder.lock()?;
    check_not_revoked(folder.root(), handles(keys))?;

    let local = LocalFolder::new(&loader, loader.load_path(path)?, &policy)?;
    let loaded = &local.loaded;
    let carried = Release::carried_by(&loaded.bundle.main).map_err(Refusal::MalformedRelease)?;
    let Some(mut release) = carried else { return Err(Unpublishable::NoRelease.into()) };

    // Raw signatures must not stand in for the release, and a name that the caller requires stays.
    let name = policy.release_name().unwrap_or(release.unverified().name()).to_owned();
    let now = SystemTime::now();
    let context = Context::new(&*loader.mapping, &loader.registry, now);
    let verdict = policy.release(name).verify_bundle(loaded.bundle.clone(), &context);
    let all = verdict.map_err(|refusal| local.explain(refusal))?;
    Error::if_altered(loaded.stale())?;
    Error::if_ambiguous(loaded)?;
    if !lists_exactly(release.unverified(), &*loader.mapping, loaded) {
        return Err(Unpublishable::Incomplete.into());
    }
    check_inheritable(release.unverified(), now)?;

    settings.events.warn_of_folder(&loaded.warnings());
    let uncovered =
        coverage::of_folder(&*loader.mapping, loaded, release.unverified().tree().is_some())?;
    coverage::accept_to_sign(&uncovered, settings)?;
    let signers = release.claimed_keys().chain(keys.iter().map(SigningKey::public_key));
    let tenure = Tenure::of(signers, Some(release.unverified().name()), loaded)
        .map_err(Unpublishable::Refused)?;
    let file = ReleaseFile::of(loaded, folder.root());
    for key in keys {
        sign(&mut release, key, &file.path)?;
    }
    let joined = all.main().signers().iter().map(|signer| signer.key).collect();
    let published = Published { joined, ..file.write(&release, &tenure, uncovered)? };
    if published.removed_bundle.is_some() {
        settings.events.warn(Warning::BundleRemoved);
    }
    Ok(published)
}

fn lists_exactly(release: &Release, mapping: &dyn Format, loaded: &Loaded) -> bool {
    let has_its_tree =
        loaded.bundle.tree.as_ref().is_some_and(|tree| release.check_tree(tree).is_ok());
    (release.tree().is_none() || has_its_tree)
        && release.check_bundle(mapping, &loaded.bundle).is_ok()
        && release.source_ids().count() == loaded.bundle.sources.len()
}
