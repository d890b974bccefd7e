//! What changed between two versions of a description.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use npamp_diff::{Role, Side};
use npamp_model::{Format, Snapshot, format_of};
use npamp_store::{Finding, Folder, Trees, read_file};

use crate::report::Changes;
use crate::{Result, Settings, Warning, mappings};

/// Compares two documents, or two folders, where they lie. Either may be a pipe. It verifies neither, and it blocks.
pub fn compare(
    old: impl AsRef<Path>,
    new: impl AsRef<Path>,
    settings: &Settings,
) -> Result<Changes> {
    let (old, new) = (old.as_ref(), new.as_ref());
    let (old_piped, new_piped) = (piped(old, settings)?, piped(new, settings)?);
    let mapping = match (&old_piped, &new_piped) {
        (_, None) => settings.mapping_of(new)?,
        (None, Some(_)) => settings.mapping_of(old)?,
        (Some(_), Some(octets)) => {
            let by_content = || format_of(&settings.mappings, "", octets);
            settings.mapping.clone().or_else(by_content).unwrap_or_else(mappings::default)
        }
    };
    let side = |path: &Path, piped: Option<Bytes>, other: &Path| {
        let Some(octets) = piped else { return side_at(path, &mapping, settings) };
        // A pipe has no name of its own, and a file may be compared by its name.
        let name = other.file_name().filter(|_| other.is_file()).and_then(|name| name.to_str());
        let mut side = Side::default();
        side.add_root(Role::Main, name.unwrap_or(mapping.file_name()), octets);
        Ok(side)
    };
    let changes =
        npamp_diff::compare(&*mapping, &side(old, old_piped, new)?, &side(new, new_piped, old)?);
    Ok(Changes::new(changes))
}

/// What `path` gives, if it is a pipe or a device. That can be read once, and has no files beside it.
fn piped(path: &Path, settings: &Settings) -> Result<Option<Bytes>> {
    if !path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        return Ok(None);
    }
    Ok(Some(read_file(path, settings.max_size)?.into()))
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
