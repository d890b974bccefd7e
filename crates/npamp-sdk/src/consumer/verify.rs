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
    /// The path in the tree of the file that was named, if that is no document.
    referenced: Option<String>,
}

pub(super) fn verify(path: &Path, policy: &Policy, settings: &Settings) -> Result<Checked> {
    let Asked { loader, loaded, only, referenced } = load(path, settings)?;
    if only.is_none() && !loaded.rivals.is_empty() {
        return Err(Error::Rivals(loaded.rivals));
    }
    if only.is_none() || has_released_tree(&loaded) {
        settings.events.warn_of_folder(&loaded.warnings);
    }
    let snapshot = Snapshot::new(&loader, loaded, policy)?;
    let context = Context::new(&*loader.mapping, &loader.registry, SystemTime::now());
    let verdict = check(&snapshot.loaded, only.as_ref(), policy, &context);
    let mut checked = verdict.map_err(|refusal| snapshot.explain(refusal))?;
    if let Some(path) = referenced {
        let is_checked = checked.references.is_some_and(|references| references.checked);
        if !is_checked || !is_listed(&snapshot.loaded, &path) {
            return Err(Refusal::UnlistedFile(path).into());
        }
    }
    // A listing that was made just now agrees with any files.
    let Loaded { bundle, release, is_stored, has_unlisted_files, .. } = &snapshot.loaded;
    let has_fresh_listing = bundle.tree.is_some() && release.is_none() && !is_stored;
    if *has_unlisted_files || has_fresh_listing {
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
    if let Some(role) = only
        && !has_released_tree(loaded)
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

fn has_released_tree(loaded: &Loaded) -> bool {
    loaded.release.as_ref().is_some_and(|signed| signed.unverified().tree().is_some())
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
    Ok(Asked { loader, loaded, only: name.map(|_| Role::Main), referenced: None })
}

fn load_around(file: &Path, settings: &Settings) -> Option<Asked> {
    let file = std::path::absolute(file).ok()?;
    let load = |root: &Path| {
        let loader = loader(root, settings).ok()?;
        let loaded = loader.load_path(root).ok()?;
        let role = loaded.files.iter().find(|(_, found)| root.join(found) == file);
        if let Some((role, _)) = role {
            return Some(Asked { only: Some(role.clone()), referenced: None, loader, loaded });
        }
        let referenced = path_in_tree(&loaded, file.strip_prefix(root).ok()?.to_str()?)?;
        Some(Asked { loader, loaded, only: None, referenced: Some(referenced) })
    };
    file.ancestors().skip(1).take(FOLDERS_ABOVE).find_map(load)
}

/// Whatever lies in a stored tree belongs to it. In a publisher's folder, only what is listed does.
fn path_in_tree(loaded: &Loaded, relative: &str) -> Option<String> {
    if loaded.is_stored {
        return relative.strip_prefix(&layout::tree_path("")).map(str::to_owned);
    }
    (loaded.release.is_some() && is_listed(loaded, relative)).then(|| relative.to_owned())
}

fn is_listed(loaded: &Loaded, path: &str) -> bool {
    let Some(tree) = &loaded.bundle.tree else { return false };
    Listing::from_json(tree.listing()).is_ok_and(|listing| listing.file(path).is_some())
}

fn loader(path: &Path, settings: &Settings) -> Result<Loader> {
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Checked;
    Ok(loader)
}

/// As deep as a file of a stored tree can lie.
const FOLDERS_ABOVE: usize = 35;
