//! What changed between two versions of a description.

use std::path::Path;
use std::sync::Arc;

use npamp_diff::Side;
use npamp_model::{Format, Snapshot};
use npamp_store::{Finding, Folder, Trees};

use crate::report::Changes;
use crate::{Result, Settings, Warning};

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
pub(crate) fn side_at(path: &Path, mapping: &Arc<dyn Format>, settings: &Settings) -> Result<Side> {
    let path = &settings.whole_of(path);
    let mut loader = settings.loader(mapping.clone());
    loader.trees = Trees::Crawled;
    let mut loaded = loader.load_path(path)?;
    // A release says how far up its references reach.
    let has_gaps = !loaded.found(&[Finding::Uncovered]).is_empty();
    if has_gaps && loaded.release.is_some() && loaded.layout.is_none() {
        let released = settings.loader(mapping.clone()).load_path(path)?;
        loader.within = Some(Folder::holding(path)?.0.root().join(released.file_of("")));
        loaded = loader.load_path(path)?;
    }
    for gap in loaded.found(&[Finding::Uncovered]) {
        settings.events.warn(Warning::Folder(format!("not compared: {gap}")));
    }
    // A stored tree is read by its listing, which would hide an edit of it.
    let loaded =
        if loaded.layout.is_some() && loaded.needs_tree() { loaded.fresh()? } else { loaded };
    if loaded.bundle.tree.is_some() {
        return Ok(Side::from(&Snapshot::new(&**mapping, loaded.bundle)?));
    }
    let mut side = Side::default();
    for (role, set) in loaded.bundle.sets() {
        side.add_root(role.clone(), &loaded.files[&role], set.octets().clone());
    }
    Ok(side)
}
