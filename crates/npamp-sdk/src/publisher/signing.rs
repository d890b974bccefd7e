//! Signing with a publisher's keys, and raw signatures.

use std::path::{Path, PathBuf};

use npamp_crypto::{PeerHandle, SigningKey};
use npamp_model::Listing;
use npamp_store::{Finding, Folder, Loaded, Trees, layout, read_file, revocations_in, write_file};
use npamp_trust::{Release, Revocations, Signed, Statement};

use crate::report::{Published, Subject};
use crate::tenure::Tenure;
use crate::{Result, Settings, Unpublishable, coverage};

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

/// A signature that is not yet written.
struct Signature {
    file: PathBuf,
    octets: Vec<u8>,
}

/// Writes nothing until every signature is in hand, since an outside signer may fail at any one.
pub(super) fn sign_raw(
    path: &Path,
    keys: &[SigningKey],
    settings: &Settings,
) -> Result<Vec<PathBuf>> {
    let (folder, name) = Folder::holding(path)?;
    let root = folder.root();
    check_not_revoked(root, handles(keys))?;
    let mut signatures = Vec::new();
    if let Some(name) = name {
        signatures = sign_file(root, &name, &read_file(path, settings.max_size)?, keys)?;
    } else {
        let mut loader = settings.loader_for(root)?;
        loader.trees = Trees::Crawled;
        let loaded = loader.load_path(root)?;
        check_unambiguous(&loaded)?;
        if let Some(release) = &loaded.release {
            let listed = release.unverified().check_bundle(&*loader.mapping, &loaded.bundle);
            listed.map_err(Unpublishable::Outdated)?;
        }
        // A raw signature covers no referenced file.
        coverage::accept_to_sign(
            &coverage::of_folder(&*loader.mapping, &loaded, false)?,
            settings,
        )?;
        let signers = keys.iter().map(SigningKey::public_key);
        Tenure::of(signers, None, &loaded).map_err(Unpublishable::Refused)?;
        settings.events.warn_of_folder(&loaded.warnings());
        for (role, set) in loaded.bundle.sets() {
            signatures.extend(sign_file(root, &loaded.files[&role], set.octets(), keys)?);
        }
    }
    for signature in &signatures {
        write_file(&signature.file, &signature.octets)?;
    }
    // With these, a server can tell a stale signature, and carry a key that is trusted by handle.
    let top = match root.parent() {
        Some(parent) if root.ends_with("sources") => parent,
        _ => root,
    };
    for key in keys.iter().map(SigningKey::public_key) {
        write_file(&top.join(layout::key_name(key)), key.to_pem().as_bytes())?;
    }
    Ok(signatures.into_iter().map(|signature| signature.file).collect())
}

fn sign_file(
    root: &Path,
    file: &str,
    octets: &[u8],
    keys: &[SigningKey],
) -> Result<Vec<Signature>> {
    let sign = |key: &SigningKey| {
        let refused = |cause: npamp_crypto::Error| Unpublishable::Signing {
            file: file.into(),
            cause: cause.into(),
        };
        Ok(Signature {
            file: root.join(layout::signature_name(file, key.public_key())),
            octets: key.sign_document(octets).map_err(refused)?,
        })
    };
    keys.iter().map(sign).collect()
}
