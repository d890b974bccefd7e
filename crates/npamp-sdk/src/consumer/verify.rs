//! Checking a folder where it lies.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use npamp_cc_doc::Role;
use npamp_crypto::{ProofAlg, PublicKey};
use npamp_model::Listing;
use npamp_store::{Finding, Folder, Layout, Loaded, Loader, Trees};
use npamp_trust::{Context, Policy, Refusal, Verdict, Verified, npamp_oms};

use crate::acceptor::Acceptor;
use crate::origin::LocalFolder;
use crate::report::{Backing, Checked, Document, References, Stored};
use crate::tenure::Tenure;
use crate::{Error, External, Result, Settings, coverage, views};

/// A folder, and the one document to report on if a file was named.
struct Asked {
    root: PathBuf,
    loader: Loader,
    loaded: Loaded,
    only: Option<Role>,
    /// The path in the tree of the file that was named, if that is no document.
    referenced: Option<String>,
}

pub(super) fn verify(path: &Path, acceptor: &Acceptor, valid_for: Duration) -> Result<Checked> {
    let Acceptor { policy, settings, .. } = acceptor;
    let Asked { root, loader, loaded, only, referenced } = load(path, settings)?;
    Error::if_ambiguous(&loaded)?;
    Error::if_tree_is_lost(&loaded)?;
    let local = LocalFolder::new(&loader, loaded, policy)?;
    let loaded = &local.loaded;
    let now = SystemTime::now();
    let context = Context::new(&*loader.mapping, &loader.registry, now);
    let verdict = match only.as_ref().filter(|role| stands_alone(role, loaded, settings)) {
        Some(role) => check_one(loaded, role, policy, &context),
        None => check_all(loaded, policy, &context),
    };
    let mut checked = verdict.map_err(|refusal| local.explain(refusal))?;
    if let Some(path) = referenced {
        let is_checked = checked.references.is_some_and(|references| references.checked);
        if !is_checked || !is_listed(loaded, &path) {
            return Err(Refusal::UnlistedFile(path).into());
        }
    }
    if !policy.checks_authors() {
        check_something_was_proven(&checked, loaded)?;
    }
    let has_listing = checked.references.is_some_and(|references| references.checked);
    checked.uncovered = coverage::of_folder(&*loader.mapping, loaded, has_listing)?;
    let describe = |file| {
        format!(
            "{file} lies in the folder, but is not in the listing; remove it, or check a fresh mirror"
        )
    };
    checked.uncovered.extend(loaded.found(&[Finding::Unlisted]).iter().map(describe));
    if !checked.uncovered.is_empty() && checked.references.is_none() {
        checked.references = References::of(&npamp_trust::References::None, true);
    }
    Error::if_altered(views::altered(&root, &*loader.mapping, loaded)?)?;
    coverage::accept(&checked.uncovered, settings)?;
    if let Some(until) = valid_until(&checked, loaded, policy)?
        && until.duration_since(now).ok().is_none_or(|left| left < valid_for)
    {
        return Err(Error::Expiring(until));
    }

    checked
        .documents
        .retain(|stored| only.as_ref().is_none_or(|only| *only == stored.document.role));
    let documents = checked.documents.iter().map(|stored| &stored.document.verified);
    acceptor.warn_of_unchecked(documents);
    if only.is_none() || has_released_tree(loaded) {
        settings.events.warn_of_folder(&loaded.warnings());
    }
    settings.events.warn_of_folder(&loaded.stale());
    Ok(checked)
}

/// Whether a loader that is given the document in `role` reads no other, or the caller accepts that.
fn stands_alone(role: &Role, loaded: &Loaded, settings: &Settings) -> bool {
    let is_leaf =
        *role != Role::Main && loaded.found(&[Finding::Uncovered, Finding::Referenced]).is_empty();
    let has_oms = loaded.bundle.main.proofs().iter().any(|proof| proof.alg == ProofAlg::OMS);
    !has_oms && !has_released_tree(loaded) && (is_leaf || settings.external == External::Keep)
}

fn check_one(
    loaded: &Loaded,
    role: &Role,
    policy: &Policy,
    context: &Context<'_>,
) -> Result<Checked, Refusal> {
    let set = loaded.bundle.get(Some(role)).map_err(|_| Refusal::Missing(role.clone()))?;
    let verified = policy.verify(set.clone(), role, context)?;
    let documents = vec![stored(loaded, role, &verified, None)];
    Ok(Checked { ok: true, documents, references: None, uncovered: Vec::new() })
}

fn check_all(loaded: &Loaded, policy: &Policy, context: &Context<'_>) -> Result<Checked, Refusal> {
    let mut bundle = loaded.bundle.clone();
    // A listing that no release names agrees with any files.
    let has_oms = bundle.main.proofs().iter().any(|proof| proof.alg == ProofAlg::OMS);
    if loaded.release.is_none() && !(has_oms && policy.checks_authors()) {
        bundle.tree = None;
    }
    let all = policy.verify_bundle(bundle, context)?;
    // Whoever can add a file can add a `.gitignore` that names it.
    if let Some(manifest) = all.main().manifest() {
        let is_read = |path: &String| !manifest.ignores(path) && !path.ends_with(".gitattributes");
        if let Some(path) = loaded.found(&[Finding::LeftOut]).into_iter().find(is_read) {
            return Err(npamp_oms::Error::Unsigned(path).into());
        }
    }
    let listing = all.references().tree().map(|tree| tree.listing());
    let documents = all.documents().map(|(role, verified)| stored(loaded, role, verified, listing));
    Ok(Checked {
        ok: true,
        documents: documents.collect(),
        references: References::of(all.references(), false),
        uncovered: Vec::new(),
    })
}

/// With no trusted author, a document must at least agree with a proof, or nothing was checked.
fn check_something_was_proven(checked: &Checked, loaded: &Loaded) -> Result<()> {
    let has_proof = |verified: &Verified| {
        // The loader adds a signer's key only for a raw signature that holds.
        let has_signer = verified.set().proofs().iter().any(|it| it.alg == ProofAlg::PUBLIC_KEY);
        loaded.release.is_some() || has_signer || verified.verdicts().contains(&Verdict::Valid)
    };
    match checked.documents.iter().find(|stored| !has_proof(&stored.document.verified)) {
        Some(stored) => Err(Error::Unproven(stored.file.display().to_string())),
        None => Ok(()),
    }
}

/// With no trusted author, it is what the folder's own release and bindings say.
fn valid_until(checked: &Checked, loaded: &Loaded, policy: &Policy) -> Result<Option<SystemTime>> {
    if policy.checks_authors() {
        return Ok(checked
            .documents
            .iter()
            .filter_map(|it| it.document.verified.valid_until())
            .min());
    }
    if let Some(release) = &loaded.release {
        return Ok(Some(
            Tenure::of_release(release, loaded)?.until(release.unverified().expires()),
        ));
    }
    let keys = loaded.bundle.main.proofs().iter().filter(|proof| proof.alg == ProofAlg::PUBLIC_KEY);
    let signers: Vec<_> =
        keys.filter_map(|proof| PublicKey::from_der(&proof.octets).ok()).collect();
    Ok(Tenure::of(&signers, None, loaded)?.end())
}

fn has_released_tree(loaded: &Loaded) -> bool {
    loaded.release.as_ref().is_some_and(|signed| signed.unverified().tree().is_some())
}

fn stored(loaded: &Loaded, role: &Role, verified: &Verified, listing: Option<&Listing>) -> Stored {
    let file = PathBuf::from(&loaded.files[role]);
    let entry = match listing.and_then(|listing| listing.root(role)) {
        Some(root) if loaded.layout.is_some() => loaded.file_of(&root.path).into(),
        _ => file.clone(),
    };
    Stored { document: Document::new(role.clone(), verified.clone(), Backing::Folder), file, entry }
}

/// A file that is a source of a folder above it is checked as that source, and one of its tree with all of it.
fn load(path: &Path, settings: &Settings) -> Result<Asked> {
    let (folder, name) = Folder::holding(path)?;
    if name.is_some()
        && let Some(asked) = load_around(path, settings)
    {
        return Ok(asked);
    }
    let loader = loader(path, settings)?;
    let loaded = loader.load_path(path)?;
    Ok(Asked {
        root: folder.root().into(),
        loader,
        loaded,
        only: name.map(|_| Role::Main),
        referenced: None,
    })
}

fn load_around(file: &Path, settings: &Settings) -> Option<Asked> {
    let file = std::path::absolute(file).ok()?;
    let load = |root: &Path| {
        let loader = loader(root, settings).ok()?;
        let loaded = loader.load_path(root).ok()?;
        let role = loaded.files.iter().find(|(_, found)| root.join(found) == file);
        if let Some((role, _)) = role {
            return Some(Asked {
                root: root.into(),
                only: Some(role.clone()),
                referenced: None,
                loader,
                loaded,
            });
        }
        let referenced =
            path_in_tree(&loaded, &npamp_os::files::with_slashes(file.strip_prefix(root).ok()?))?;
        Some(Asked { root: root.into(), loader, loaded, only: None, referenced: Some(referenced) })
    };
    let whole = settings.whole_of(&file);
    let above = file.ancestors().skip(1).take(FOLDERS_ABOVE);
    above.skip_while(|root| whole != file && *root != whole).find_map(load)
}

/// Whatever lies in a stored tree belongs to it. Elsewhere, only what is listed does.
fn path_in_tree(loaded: &Loaded, relative: &str) -> Option<String> {
    let path = loaded.path_in_tree(relative)?;
    let belongs = match loaded.layout {
        Some(Layout::Usual) => true,
        Some(Layout::Listed) => path.contains('/') || is_listed(loaded, &path),
        None => loaded.release.is_some() && is_listed(loaded, &path),
    };
    belongs.then_some(path)
}

fn is_listed(loaded: &Loaded, path: &str) -> bool {
    let Some(tree) = &loaded.bundle.tree else { return false };
    Listing::from_json(tree.listing()).is_ok_and(|listing| listing.file(path).is_some())
}

fn loader(path: &Path, settings: &Settings) -> Result<Loader> {
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Checked;
    // Nothing could prove such a folder, and this tries each one above a file.
    loader.takes_any_folder = false;
    Ok(loader)
}

/// As deep as a file of a stored tree can lie.
const FOLDERS_ABOVE: usize = 35;
