//! What an earlier run stored in a folder, read so that it need not be fetched again.

use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{DocumentSet, Mapping};

use crate::layout;
use crate::marker::{self, MARKER};
use crate::names::entries;
use crate::read::read_found;

/// The documents and files that npamp stored in a folder of one of `mappings`, up to `room` octets. It follows no link.
///
/// Nothing vouches for them, and one that cannot be read is left out.
pub fn earlier_files(
    root: &Path,
    mappings: &[Arc<dyn Mapping>],
    mut room: u64,
) -> Vec<DocumentSet> {
    let mut files = Vec::new();
    let Ok(marker) = read_found(&root.join(MARKER), marker::MAX_LEN) else { return files };
    let is_named = |mapping: &&Arc<dyn Mapping>| {
        marker::text(&***mapping).trim().as_bytes() == marker.trim_ascii()
    };
    let Some(mapping) = mappings.iter().find(is_named) else { return files };
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        for entry in entries(&root.join(&folder)).ok().flatten().unwrap_or_default() {
            let path = layout::join(&folder, &entry.file_name().to_string_lossy());
            let Ok(kind) = entry.file_type() else { continue };
            if kind.is_dir() && is_ours(&path) {
                folders.push(path);
            } else if kind.is_file()
                && layout::is_stored(&**mapping, &path)
                && layout::is_document(&path)
                && let Ok(octets) = read_found(&entry.path(), room)
            {
                room -= octets.len() as u64;
                files.push(DocumentSet::file(octets.into()));
            }
        }
    }
    files
}

fn is_ours(folder: &str) -> bool {
    let is_in_tree = layout::folders_above(folder).any(|above| above == layout::TREE);
    let is_above_tree = layout::folders_above(layout::TREE).any(|above| above == folder);
    folder == layout::SOURCES || folder == layout::TREE || is_in_tree || is_above_tree
}
