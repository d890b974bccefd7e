//! What an earlier run stored in a folder, read so that it need not be fetched again.

use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{DocumentSet, Mapping};

use crate::layout;
use crate::marker::Marker;
use crate::names::entries;
use crate::read::read_found;
use crate::stored_tree::StoredTree;

/// The documents and files that npamp stored in a folder of one of `mappings`, up to `room` octets. It follows no link.
///
/// Nothing vouches for them, and one that cannot be read is left out.
pub fn earlier_files(
    root: &Path,
    mappings: &[Arc<dyn Mapping>],
    mut room: u64,
) -> Vec<DocumentSet> {
    let mut files = Vec::new();
    let Ok(Some(marker)) = Marker::read(root) else { return files };
    let Some(mapping) = mappings.iter().find(|mapping| mapping.name() == marker.mapping) else {
        return files;
    };
    let tree = StoredTree::read(root, &**mapping).unwrap_or_default();
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        for entry in entries(&root.join(&folder)).ok().flatten().unwrap_or_default() {
            let path = layout::join(&folder, &entry.file_name().to_string_lossy());
            let Ok(kind) = entry.file_type() else { continue };
            if kind.is_dir()
                && (tree.owns(&path) || [layout::SOURCES, layout::OUR_FOLDER].contains(&&path[..]))
            {
                folders.push(path);
            } else if kind.is_file()
                && (tree.owns(&path) || layout::is_stored(&**mapping, &path))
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
