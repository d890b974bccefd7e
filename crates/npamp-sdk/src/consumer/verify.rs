//! Checking a folder where it lies.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use npamp_cc_doc::Role;
use npamp_store::{Folder, Loaded, Loader, Trees, layout};
use npamp_trust::{Context, Listing, Policy, Refusal, Verified};

use crate::origin::Snapshot;
use crate::report::{Backing, Checked, Document, References, Stored};
use crate::{Error, Result, Settings, notice};

/// A folder, and the one document to report on if a file was named.
struct Asked {
    loader: Loader,
    loaded: Loaded,
    only: Option<Role>,
}

pub(super) fn verify(path: &Path, policy: &Policy, settings: &Settings) -> Result<Checked> {
    let Asked { loader, loaded, only } = load(path, settings)?;
    let is_referenced_file = only.is_none() && !path.is_dir();
    if only.is_none() {
        if !loaded.rivals.is_empty() {
            return Err(Error::Rivals(loaded.rivals));
        }
        settings.events.warn_of_folder(&loaded.warnings);
    }
    let snapshot = Snapshot::new(&loader, loaded, policy)?;
    let context = Context::new(&*loader.mapping, &loader.registry, SystemTime::now());
    let verdict = check(&snapshot.loaded, only.as_ref(), policy, &context);
    let mut checked = verdict.map_err(|refusal| snapshot.explain(refusal))?;
    if is_referenced_file && checked.references.is_none_or(|references| !references.checked) {
        return Err(Refusal::WrongListing.into());
    }
    if snapshot.loaded.has_unlisted_files {
        checked.references = Some(References::NOT_CHECKED);
    }
    for stored in &checked.documents {
        notice::unsupported_proofs(&stored.document.verified, &settings.events);
    }
    notice::references(checked.references, &settings.events);
    settings.events.warn_of_folder(&snapshot.loaded.stale);
    Ok(checked)
}

/// One document stands alone, unless its release has a tree: that is checked whole or not at all.
fn check(
    loaded: &Loaded,
    only: Option<&Role>,
    policy: &Policy,
    context: &Context<'_>,
) -> Result<Checked, Refusal> {
    let has_released_tree =
        loaded.release.as_ref().is_some_and(|signed| signed.unverified().tree().is_some());
    if let Some(role) = only
        && !has_released_tree
    {
        let set = loaded.bundle.get(Some(role)).map_err(|_| Refusal::Missing(role.clone()))?;
        let verified = policy.verify(set.clone(), role, context)?;
        let references = loaded.bundle.tree.is_some().then_some(References::NOT_CHECKED);
        return Ok(Checked {
            ok: true,
            documents: vec![stored(loaded, role, &verified, None)],
            references,
        });
    }
    let all = policy.verify_bundle(loaded.bundle.clone(), context)?;
    let listing = all.references().tree().map(|tree| tree.listing());
    let asked = all.documents().filter(|(role, _)| only.is_none_or(|only| only == *role));
    let documents = asked.map(|(role, verified)| stored(loaded, role, verified, listing)).collect();
    Ok(Checked { ok: true, documents, references: References::of(all.references()) })
}

fn stored(loaded: &Loaded, role: &Role, verified: &Verified, listing: Option<&Listing>) -> Stored {
    let file = PathBuf::from(&loaded.files[role]);
    let entry = match listing.and_then(|listing| listing.root(role)) {
        Some(root) if loaded.is_stored => layout::tree_path(&root.path).into(),
        _ => file.clone(),
    };
    Stored { document: Document::new(role.clone(), verified.clone(), Backing::Folder), file, entry }
}

/// A file that is a source of a folder above it is checked as that source, and one of its tree with all of it.
fn load(path: &Path, settings: &Settings) -> Result<Asked> {
    let (_, name) = Folder::holding(path)?;
    if name.is_some()
        && let Some(asked) = load_around(path, settings)
    {
        return Ok(asked);
    }
    let loader = loader(path, settings)?;
    let loaded = loader.load_path(path)?;
    Ok(Asked { loader, loaded, only: name.map(|_| Role::Main) })
}

fn load_around(file: &Path, settings: &Settings) -> Option<Asked> {
    let file = std::path::absolute(file).ok()?;
    let load = |root: &Path| {
        let loader = loader(root, settings).ok()?;
        let loaded = loader.load_path(root).ok()?;
        let role = loaded.files.iter().find(|(_, found)| root.join(found) == file);
        if let Some((role, _)) = role {
            return Some(Asked { only: Some(role.clone()), loader, loaded });
        }
        is_in_released_tree(&loaded, file.strip_prefix(root).ok()?).then_some(Asked {
            loader,
            loaded,
            only: None,
        })
    };
    file.ancestors().skip(1).take(FOLDERS_ABOVE).find_map(load)
}

fn is_in_released_tree(loaded: &Loaded, relative: &Path) -> bool {
    let (Some(tree), Some(_)) = (&loaded.bundle.tree, &loaded.release) else { return false };
    let Ok(listing) = Listing::from_json(tree.listing()) else { return false };
    listing.files().any(|file| match loaded.is_stored {
        true => relative == Path::new(&layout::tree_path(&file.path)),
        false => relative == Path::new(&file.path),
    })
}

fn loader(path: &Path, settings: &Settings) -> Result<Loader> {
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Checked;
    Ok(loader)
}

const FOLDERS_ABOVE: usize = 8;
