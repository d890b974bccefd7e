use std::path::{Path, PathBuf};

use npamp_crypto::SigningKey;
use npamp_store::{Folder, Trees, layout, read_file, write_file};

use super::signing::{check_not_revoked, check_unambiguous, handles};
use crate::tenure::Tenure;
use crate::{Result, Settings, Unpublishable, coverage};

/// A signature that is not yet written.
struct Signature {
    file: PathBuf,
    octets: Vec<u8>,
}

/// Writes nothing until every signature is in hand, since an outside signer may fail at any one.
pub(super) fn sign(path: &Path, keys: &[SigningKey], settings: &Settings) -> Result<Vec<PathBuf>> {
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
