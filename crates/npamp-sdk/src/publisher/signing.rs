//! What every verb that signs a statement shares.

use std::path::{Path, PathBuf};

use npamp_crypto::{PeerHandle, SigningKey};
use npamp_model::Listing;
use npamp_store::{Finding, Loaded, layout, read_file, revocations_in, write_file};
use npamp_trust::{Release, Revocations, Signed, Statement};

use crate::report::{Published, Subject};
use crate::tenure::Tenure;
use crate::{Result, Unpublishable};

/// The release's file in a folder that is locked.
pub(super) struct ReleaseFile<'a> {
    pub(super) path: PathBuf,
    loaded: &'a Loaded,
}

impl<'a> ReleaseFile<'a> {
    pub(super) fn of(loaded: &'a Loaded, root: &Path) -> Self {
        Self { path: root.join(layout::release_name(&loaded.anchor)), loaded }
    }

    /// Its Sigstore bundle, if it has one.
    pub(super) fn bundle(&self) -> Option<PathBuf> {
        let name = layout::sigstore_name(self.path.file_name()?.to_str()?);
        Some(self.path.with_file_name(name)).filter(|path| path.exists())
    }

    /// Writes `release`, and removes a bundle that covers other octets. `tenure` is its signers'.
    pub(super) fn write(
        self,
        release: &Signed<Release>,
        tenure: &Tenure,
        uncovered: Vec<String>,
    ) -> Result<Published> {
        let json = release.to_json();
        let is_same = self.path.is_file()
            && read_file(&self.path, json.len() as u64).is_ok_and(|old| old == json);
        write_file(&self.path, &json)?;
        let removed_bundle = if is_same { None } else { self.bundle() };
        if let Some(bundle) = &removed_bundle {
            let failed = |cause| npamp_store::Error::Io {
                action: "remove",
                path: bundle.display().to_string(),
                cause,
            };
            std::fs::remove_file(bundle).map_err(failed)?;
        }
        Ok(Published {
            release: release.unverified().clone(),
            valid_until: tenure.until(release.unverified().expires()),
            trust: tenure.trusted(),
            has_several_roots: tenure.shared.is_some(),
            uncovered,
            joined: Vec::new(),
            signers: release.claimed_keys().map(|key| key.handle()).collect(),
            is_keyless: release.claimed_keys().next().is_none(),
            subjects: self.subjects(),
            tree_files: if release.unverified().tree().is_some() { self.tree_files() } else { 0 },
            removed_bundle,
            file: self.path,
        })
    }

    fn subjects(&self) -> Vec<Subject> {
        let sets = self.loaded.bundle.sets();
        sets.map(|(role, set)| Subject {
            file: self.loaded.files[&role].clone(),
            role,
            digest: set.sha256(),
        })
        .collect()
    }

    fn tree_files(&self) -> usize {
        let Some(tree) = &self.loaded.bundle.tree else { return 0 };
        Listing::from_json(tree.listing()).map_or(0, |listing| listing.files().len())
    }
}

pub(super) fn sign(
    envelope: &mut Signed<impl Statement>,
    key: &SigningKey,
    file: &Path,
) -> Result<()> {
    Ok(envelope.sign(key).map_err(|cause| Unpublishable::Signing { file: file.into(), cause })?)
}

/// Refuses the keys that a revocation in `dir` names, whose signatures would count for nothing.
pub(super) fn check_not_revoked(
    dir: &Path,
    keys: impl IntoIterator<Item = PeerHandle>,
) -> Result<()> {
    check_none_revoked(&revocations_in(dir)?, keys)
}

pub(super) fn check_none_revoked(
    revocations: &Revocations,
    keys: impl IntoIterator<Item = PeerHandle>,
) -> Result<()> {
    let keys: Vec<_> = keys.into_iter().collect();
    match revocations.iter().find(|(signer, _)| keys.contains(&signer.key)) {
        Some((signer, _)) => Err(Unpublishable::Revoked(signer).into()),
        None => Ok(()),
    }
}

/// A signature would vouch for a file that the publisher may not mean.
pub(super) fn check_unambiguous(folder: &Loaded) -> Result<(), Unpublishable> {
    let files = folder.found(&[Finding::Ambiguous]);
    if files.is_empty() { Ok(()) } else { Err(Unpublishable::Ambiguous(files)) }
}

pub(super) fn handles(keys: &[SigningKey]) -> impl Iterator<Item = PeerHandle> {
    keys.iter().map(|key| key.public_key().handle())
}
