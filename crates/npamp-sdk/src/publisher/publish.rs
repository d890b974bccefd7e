use std::path::Path;
use std::time::SystemTime;

use npamp_cc_doc::{Findings, Mapping, Role};
use npamp_crypto::{PublicKey, SigningKey};
use npamp_store::{Folder, Loaded, Loader, Locked, Trees, layout, write_file};
use npamp_trust::{Listing, Release, Revocations, Signed};

use super::signing::{ReleaseFile, check_not_revoked, handles, lists_exactly, sign};
use super::succession::{Draft, Step, Succession};
use crate::report::Published;
use crate::{Events, Misuse, Result, Settings, Unpublishable, Warning, mappings};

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
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Crawled;
    let mapping = &*loader.mapping.clone();
    let (folder, _) = Folder::holding(path)?;
    let folder = folder.with_timeout(settings.timeout);
    let _lock = Locked::from(folder.lock()?);
    let loaded = load(&loader, path, folder.root())?;
    check_not_revoked(folder.root(), handles(keys))?;
    let mut warnings = Warnings { events: &settings.events, given: Vec::new() };
    if settings.mapping.is_none()
        && let Some(likelier) = mappings::suggested_by(&loaded.files[&Role::Main], mapping)
    {
        warnings.give(Warning::LikelierMapping { taken: mapping.name(), likelier });
    }
    review(mapping, &loaded, folder.root(), &mut warnings)?;
    if draft.upload.is_some() {
        warn_of_upload(mapping, &loaded, &mut warnings);
    }

    let signers: Vec<_> = keys.iter().map(SigningKey::public_key).collect();
    let succession = Succession {
        draft,
        signers: &signers,
        last: loaded.release.as_ref(),
        last_is_current: loaded
            .release
            .as_ref()
            .is_some_and(|last| lists_exactly(last.unverified(), mapping, &loaded)),
        bindings: &loaded.bindings,
        revocations: &Revocations::signed_in(&loaded.revocations),
        now: SystemTime::now(),
    };
    let mut release = match succession.decide()? {
        Step::Join(last) => last.clone(),
        Step::Start { serial, expires } => {
            Release::draft(mapping, &loaded.bundle, &draft.name, serial, expires)
                .map_err(Misuse::Statement)?
        }
    };
    let joined: Vec<_> = release.claimed_keys().map(PublicKey::handle).collect();
    let file = ReleaseFile::of(&loaded, folder.root());
    warn_of_succession(&succession, &release, &mut warnings);
    warn_of_release(release.unverified(), &loaded, &mut warnings);
    if !joined.is_empty() && file.bundle().is_some() {
        warnings.give(Warning::BundleRemoved);
    }
    if draft.strict && !warnings.given.is_empty() {
        return Err(Unpublishable::Strict(warnings.given).into());
    }

    for key in keys {
        sign(&mut release, key, &file.path)?;
    }
    write_listing(release.unverified(), &loaded, folder.root())?;
    let report = file.write(&release, joined)?;
    loader.trees = Trees::Released;
    Ok(Written { report, folder: loader.load_path(path)? })
}

/// Refuses a folder with a damaged statement, whose meaning the next release has to respect.
fn load(loader: &Loader, path: &Path, root: &Path) -> Result<Loaded> {
    let loaded = loader.load_path(path)?;
    if let Err(cause) = Release::carried_by(&loaded.bundle.main) {
        let file = ReleaseFile::of(&loaded, root).path;
        return Err(Unpublishable::DamagedRelease { file, cause }.into());
    }
    if !loaded.damaged_revocations.is_empty() {
        return Err(Unpublishable::DamagedRevocation(loaded.damaged_revocations).into());
    }
    // A stored folder's tree is not read anew, so a damaged one cannot be signed as it is.
    if loaded.is_stored && loaded.bundle.tree.is_some() {
        return Ok(loaded.fresh()?);
    }
    Ok(loaded)
}

fn write_listing(release: &Release, loaded: &Loaded, root: &Path) -> Result<()> {
    let file = root.join(layout::listing_name(&loaded.files[&Role::Main]));
    match &loaded.bundle.tree {
        Some(_) if release.tree().is_none() => {}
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
    mapping: &dyn Mapping,
    loaded: &Loaded,
    root: &Path,
    warnings: &mut Warnings<'_>,
) -> Result<()> {
    let main = root.join(&loaded.files[&Role::Main]);
    let document = loaded.bundle.main.octets();
    let sources: Vec<_> = loaded.bundle.sources.iter().map(|(id, set)| (&id[..], &**set)).collect();
    let reviewed = match &loaded.crawled {
        Some(findings) => mapping.review_tree(document, &sources, findings),
        None => mapping.review(document, &sources),
    };
    let remarks =
        reviewed.map_err(|reason| Unpublishable::Review { file: main.clone(), reason })?;
    warnings.of_folder(&loaded.warnings);
    if let Some(findings) = &loaded.crawled {
        check_crawl(findings, loaded, root, warnings)?;
    }
    for remark in remarks {
        warnings.give(Warning::Folder(format!("{}: {remark}", main.display())));
    }
    Ok(())
}

/// A referenced file that cannot be read may refer to others, which the release would then miss.
///
/// An unreadable source is only a warning, as it may be in a format that has no references.
fn check_crawl(
    findings: &Findings,
    loaded: &Loaded,
    root: &Path,
    warnings: &mut Warnings<'_>,
) -> Result<()> {
    let listing =
        loaded.bundle.tree.as_ref().and_then(|tree| Listing::from_json(tree.listing()).ok());
    let is_referenced = |place: &str| {
        listing.as_ref().is_some_and(|listing| {
            listing.roles().all(|role| listing.root(role).is_some_and(|root| root.path != place))
        })
    };
    if let Some(unread) = findings.unreadable.iter().find(|unread| is_referenced(&unread.place)) {
        let reason = format!("its references cannot be followed, since {}", unread.reason);
        return Err(Unpublishable::Review { file: root.join(&unread.place), reason }.into());
    }
    warnings.of_folder(&findings.warnings);
    Ok(())
}

/// `release` has only the signatures of those who are joined.
fn warn_of_succession(
    succession: &Succession<'_>,
    release: &Signed<Release>,
    warnings: &mut Warnings<'_>,
) {
    if let Some(serial) = succession.foreign_serial() {
        warnings.give(Warning::ForeignSerial(serial));
    }
    if let Some(serial) = succession.revoked_serial()
        && release.unverified().serial() < serial
    {
        warnings.give(Warning::BelowRevocation(serial));
    }
    for key in succession.signers {
        if let Some(names) = succession.missed_scope(key) {
            warnings.give(Warning::OutOfScope { key: key.handle(), names });
        }
    }
    for earlier in succession.last.into_iter().flat_map(Signed::claimed_keys) {
        let signs_again = succession.signers.contains(&earlier)
            || release.claimed_keys().any(|key| key == earlier);
        let is_revoked =
            succession.revocations.iter().any(|(signer, _)| signer.key == earlier.handle());
        if !signs_again && !is_revoked {
            warnings.give(Warning::SignerDropped(earlier.handle()));
        }
    }
}

fn warn_of_upload(mapping: &dyn Mapping, loaded: &Loaded, warnings: &mut Warnings<'_>) {
    for id in mapping.restricted_sources() {
        if loaded.bundle.sources.contains_key(*id) {
            warnings.give(Warning::RestrictedUpload((*id).into()));
        }
    }
}

fn warn_of_release(release: &Release, loaded: &Loaded, warnings: &mut Warnings<'_>) {
    if loaded.bundle.tree.is_some() && release.tree().is_none() {
        warnings.give(Warning::JoinedWithoutTree);
    }
    if loaded.has_unlisted_files {
        warnings.give(Warning::ReferencesNotChecked);
    }
    if release.expires() <= SystemTime::now() {
        warnings.give(Warning::AlreadyExpired);
    }
    warnings.of_folder(&loaded.stale_signatures);
}
