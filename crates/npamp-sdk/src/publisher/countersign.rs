use std::path::Path;
use std::time::SystemTime;

use npamp_crypto::SigningKey;
use npamp_model::Format;
use npamp_store::{Folder, Loaded, Locked, Trees};
use npamp_trust::{Context, Policy, Refusal, Release};

use super::signing::{ReleaseFile, check_not_revoked, handles, sign};
use super::succession::check_inheritable;
use crate::acceptor::Acceptor;
use crate::origin::LocalFolder;
use crate::report::Published;
use crate::tenure::Tenure;
use crate::{Error, Misuse, Result, Settings, Unpublishable, Warning, coverage};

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
    let _lock = Locked::from(folder.lock()?);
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
