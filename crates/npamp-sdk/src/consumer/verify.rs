//! Checking a folder where it lies.

use std::path::Path;
use std::time::SystemTime;

use npamp_cc_doc::Role;
use npamp_store::{Folder, Loaded, Loader};
use npamp_trust::{Context, Policy, Verified};

use crate::origin::Snapshot;
use crate::report::{Checked, Document, Stored};
use crate::{Error, Result, Settings, notice};

/// A folder, and the one document to check if a file was named.
struct Asked {
    loader: Loader,
    loaded: Loaded,
    only: Option<Role>,
}

pub(super) fn verify(path: &Path, policy: &Policy, settings: &Settings) -> Result<Checked> {
    let Asked { loader, loaded, only } = load(path, settings)?;
    if only.is_none() {
        if !loaded.rivals.is_empty() {
            return Err(Error::Rivals(loaded.rivals));
        }
        settings.events.warn_of_folder(&loaded.warnings);
    }
    let snapshot = Snapshot::new(&loader, loaded, policy)?;
    let loaded = &snapshot.loaded;
    let context = Context::new(&*loader.mapping, &loader.registry, SystemTime::now());
    let stored = |role: &Role, verified: &Verified| {
        notice::unsupported_proofs(verified, &settings.events);
        let document = Document::from_folder(role.clone(), verified.clone());
        Stored { document, file: loaded.files[role].clone().into() }
    };
    let verdict = match only {
        Some(role) => {
            let set = loaded.bundle.get(Some(&role))?.clone();
            policy.verify(set, &role, &context).map(|verified| vec![stored(&role, &verified)])
        }
        None => policy
            .verify_bundle(loaded.bundle.clone(), &context)
            .map(|all| all.documents().map(|(role, verified)| stored(role, verified)).collect()),
    };
    let documents = verdict.map_err(|refusal| snapshot.explain(refusal))?;
    settings.events.warn_of_folder(&loaded.stale);
    Ok(Checked { ok: true, documents })
}

/// A file that is a source of a folder above it is checked as that source.
fn load(path: &Path, settings: &Settings) -> Result<Asked> {
    let (_, name) = Folder::holding(path)?;
    if name.is_some()
        && let Some(asked) = load_around(path, settings)
    {
        return Ok(asked);
    }
    let loader = settings.loader_for(path)?;
    let loaded = loader.load_path(path)?;
    Ok(Asked { loader, loaded, only: name.map(|_| Role::Main) })
}

fn load_around(file: &Path, settings: &Settings) -> Option<Asked> {
    let file = std::path::absolute(file).ok()?;
    file.ancestors().skip(1).take(FOLDERS_ABOVE).find_map(|root| {
        let loader = settings.loader_for(root).ok()?;
        let loaded = loader.load_path(root).ok()?;
        let (role, _) = loaded.files.iter().find(|(_, found)| root.join(found) == file)?;
        Some(Asked { only: Some(role.clone()), loader, loaded })
    })
}

const FOLDERS_ABOVE: usize = 3;
