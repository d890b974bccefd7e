use std::path::Path;
use std::time::SystemTime;

use npamp_cc_doc::{Findings, Mapping, Role};
use npamp_crypto::{PublicKey, SigningKey};
use npamp_store::{Folder, Loaded, Trees, layout, write_file};
use npamp_trust::{Listing, Release, Signed};

use super::succession::{Draft, Step, Succession};
use crate::report::{Published, Subject};
use crate::{Events, Misuse, Result, Settings, Unpublishable, Warning};

/// A release that has been written.
pub(super) struct Written {
    pub(super) report: Published,
    /// The folder, as it is with that release.
    pub(super) folder: Loaded,
}

pub(super) fn publish(
    path: &Path,
    draft: &Draft,
    keys: &[SigningKey],
    settings: &Settings,
) -> Result<Written> {
    let events = &settings.events;
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Crawled;
    let mapping = &*loader.mapping.clone();
    let (folder, _) = Folder::holding(path)?;
    let folder = folder.with_timeout(settings.timeout);
    let _lock = folder.lock()?;
    let loaded = loader.load_path(path)?;
    let file = folder.root().join(layout::release_name(&loaded.files[&Role::Main]));
    if let Err(cause) = Release::carried_by(&loaded.bundle.main) {
        return Err(Unpublishable::DamagedRelease { file, cause }.into());
    }
    // A stored folder's tree is not read anew, so a damaged one cannot be signed as it is.
    let loaded =
        if loaded.is_stored && loaded.bundle.tree.is_some() { loaded.fresh()? } else { loaded };
    let main = &loaded.files[&Role::Main];
    review(mapping, &loaded, folder.root(), events)?;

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
        now: SystemTime::now(),
    };
    let mut release = match succession.decide()? {
        Step::Join(last) => last.clone(),
        Step::Start { serial, expires } => {
            Release::draft(mapping, &loaded.bundle, &draft.name, serial, expires)
                .map_err(Misuse::Statement)?
        }
    };
    if let Some(serial) = succession.foreign_serial() {
        events.warn(Warning::ForeignSerial(serial));
    }
    let joined = release.claimed_keys().map(PublicKey::handle).collect();
    for key in keys {
        release.sign(key).map_err(|cause| Unpublishable::Signing { file: file.clone(), cause })?;
    }
    let tree = loaded.bundle.tree.as_ref();
    let listing_file = folder.root().join(layout::listing_name(main));
    let mut tree_files = 0;
    match tree {
        Some(_) if release.unverified().tree().is_none() => events.warn(Warning::JoinedWithoutTree),
        Some(tree) => {
            tree_files =
                Listing::from_json(tree.listing()).map_or(0, |listing| listing.files().len());
            write_file(&listing_file, tree.listing())?;
        }
        // Nothing reads the listing of an earlier release, so it does no harm if it stays.
        None => drop(std::fs::remove_file(listing_file)),
    }
    write_file(&file, &release.to_json())?;
    warn_of_release(&release, &loaded, events);

    loader.trees = Trees::Released;
    let folder = loader.load_path(path)?;
    events.warn_of_folder(&folder.stale);
    let report = Published {
        file,
        release: release.unverified().clone(),
        joined,
        subjects: subjects(&loaded),
        tree_files,
    };
    Ok(Written { report, folder })
}

fn review(mapping: &dyn Mapping, loaded: &Loaded, root: &Path, events: &Events) -> Result<()> {
    let main = root.join(&loaded.files[&Role::Main]);
    let document = loaded.bundle.main.octets();
    let sources: Vec<_> = loaded.bundle.sources.iter().map(|(id, set)| (&id[..], &**set)).collect();
    let reviewed = match &loaded.crawled {
        Some(findings) => mapping.review_tree(document, &sources, findings),
        None => mapping.review(document, &sources),
    };
    let warnings =
        reviewed.map_err(|reason| Unpublishable::Review { file: main.clone(), reason })?;
    events.warn_of_folder(&loaded.warnings);
    if let Some(findings) = &loaded.crawled {
        check_crawl(findings, loaded, root, events)?;
    }
    for warning in warnings {
        events.warn(Warning::Folder(format!("{}: {warning}", main.display())));
    }
    Ok(())
}

/// A referenced file that cannot be read may refer to others, which the release would then miss.
///
/// An unreadable source is only a warning, as it may be in a format that has no references.
fn check_crawl(findings: &Findings, loaded: &Loaded, root: &Path, events: &Events) -> Result<()> {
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
    events.warn_of_folder(&findings.warnings);
    Ok(())
}

/// A release without a tree may be joined, since a signer whose npamp knows none may have made it.
fn lists_exactly(release: &Release, mapping: &dyn Mapping, loaded: &Loaded) -> bool {
    let has_its_tree =
        loaded.bundle.tree.as_ref().is_some_and(|tree| release.check_tree(tree).is_ok());
    (release.tree().is_none() || has_its_tree)
        && release.check_bundle(mapping, &loaded.bundle).is_ok()
        && release.source_ids().count() == loaded.bundle.sources.len()
}

fn warn_of_release(release: &Signed<Release>, before: &Loaded, events: &Events) {
    for earlier in before.release.iter().flat_map(Signed::claimed_keys) {
        if !release.claimed_keys().any(|signer| signer == earlier) {
            events.warn(Warning::SignerDropped(earlier.handle()));
        }
    }
    if before.has_unlisted_files {
        events.warn(Warning::ReferencesNotChecked);
    }
    if release.unverified().expires() <= SystemTime::now() {
        events.warn(Warning::AlreadyExpired);
    }
}

fn subjects(loaded: &Loaded) -> Vec<Subject> {
    let sets = loaded.bundle.sets();
    sets.map(|(role, set)| Subject {
        file: loaded.files[&role].clone(),
        role,
        digest: set.sha256(),
    })
    .collect()
}
