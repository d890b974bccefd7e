//! What changed between two versions of a description.

use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{Bundle, Mapping, Role};
use npamp_diff::Side;
use npamp_store::{Trees, layout, target_of};
use npamp_trust::{Listing, Refusal};

use crate::report::Changes;
use crate::{Result, Settings};

/// Compares two documents, or two folders, where they lie. It verifies neither, and it blocks.
pub fn compare(
    old: impl AsRef<Path>,
    new: impl AsRef<Path>,
    settings: &Settings,
) -> Result<Changes> {
    let mapping = settings.mapping_of(new.as_ref())?;
    let old = side_at(old.as_ref(), &mapping, settings)?;
    let new = side_at(new.as_ref(), &mapping, settings)?;
    Ok(Changes::new(npamp_diff::compare(&*mapping, &old, &new)))
}

/// The files as they are now, whatever a release beside them says.
pub(crate) fn side_at(
    path: &Path,
    mapping: &Arc<dyn Mapping>,
    settings: &Settings,
) -> Result<Side> {
    let mut loader = settings.loader(mapping.clone());
    loader.trees = Trees::Crawled;
    let loaded = loader.load_path(path)?;
    // A stored tree is read by its listing, which would hide an edit of it.
    let loaded = if loaded.layout.is_some() && loaded.bundle.tree.is_some() {
        loaded.fresh()?
    } else {
        loaded
    };
    side_of(&loaded.bundle, |role| Ok(loaded.files[role].clone()))
}

/// With the paths that `mirror` gives.
pub(crate) fn stored_side(mapping: &dyn Mapping, bundle: &Bundle) -> Result<Side> {
    side_of(bundle, |role| Ok(layout::document_path(mapping, role, bundle.get(Some(role))?)?))
}

fn side_of(bundle: &Bundle, path_of: impl Fn(&Role) -> Result<String>) -> Result<Side> {
    let mut side = Side::default();
    let Some(tree) = &bundle.tree else {
        for (role, set) in bundle.sets() {
            side.add_root(role.clone(), &path_of(&role)?, set.octets().clone());
        }
        return Ok(side);
    };
    let listing = Listing::from_json(tree.listing()).map_err(Refusal::MalformedListing)?;
    let mut roots = Vec::new();
    for (role, set) in bundle.sets() {
        let path =
            listing.root(&role).map_or_else(|| path_of(&role), |root| Ok(root.path.clone()))?;
        side.add_root(role, &path, set.octets().clone());
        roots.push(path);
    }
    for file in listing.files().filter(|file| !roots.contains(&file.path)) {
        let found =
            tree.get(&file.sha256).ok_or_else(|| Refusal::MissingFile(file.path.clone()))?;
        side.add_file(&file.path, found.octets().clone());
    }
    side.set_resolver(move |from, target| Some(target_of(&listing, from, target)?.path.clone()));
    Ok(side)
}
