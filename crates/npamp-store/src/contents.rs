//! What npamp has stored in a folder. The files of other programs are not here.
//!
//! A tree owns the names at the top of the folder that its paths start with, and each is replaced
//! whole, so that no file of the last tree is left for a reference to reach. A publisher chooses
//! those names, and so must never get one that the operator's own file or folder has.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::DocumentSet;
use npamp_crypto::Digest;
use npamp_model::{Format, Listing, path};

use crate::marker::Marker;
use crate::read::{entries, files_below, is_folder, read_found, read_if_present};
use crate::{Error, Layout, layout};

#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// What readers see.
    pub(crate) current: Place,
    /// The sources that wait for their main document, in a room for each release. A later room
    /// has a higher number.
    pub(crate) rooms: BTreeMap<u64, Place>,
    pub(crate) tree: StoredTree,
}

/// The files of one release, or of documents without one.
#[derive(Debug, Default)]
pub(crate) struct Place {
    pub(crate) release: Option<Bytes>,
    /// By path in the place.
    pub(crate) files: BTreeMap<String, StoredFile>,
}

#[derive(Debug, Default)]
pub(crate) struct StoredFile {
    pub(crate) len: u64,
    /// In hexadecimal, once [`Place::hash_sources`] has read it.
    pub(crate) sha256: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct StoredTree {
    pub(crate) layout: Layout,
    /// `None` if there is none that can be read.
    listing: Option<Listing>,
    /// The files and folders that it owns, and that are there.
    pub(crate) owned: BTreeSet<String>,
}

/// The documents and files that npamp stored in a folder of one of `formats`, up to `room` octets,
/// so that they need not be fetched again. It follows no link.
///
/// Nothing vouches for them, and one that cannot be read is left out.
pub fn earlier_files(root: &Path, formats: &[Arc<dyn Format>], mut room: u64) -> Vec<DocumentSet> {
    let Ok(Some(marker)) = Marker::read(root) else { return Vec::new() };
    let Some(format) = formats.iter().find(|format| format.name() == marker.mapping) else {
        return Vec::new();
    };
    let tree = StoredTree::read(root, &**format).unwrap_or_default();
    let enters = |dir: &str| tree.owns(dir) || [path::SOURCES, layout::OUR_FOLDER].contains(&dir);
    let mut files = Vec::new();
    for (path, kind) in files_below(root, "", enters).unwrap_or_default() {
        let is_ours = tree.owns(&path) || layout::is_stored(&**format, &path);
        if is_ours
            && kind.is_file()
            && layout::is_document(&path)
            && let Ok(octets) = read_found(&root.join(path), room)
        {
            room -= octets.len() as u64;
            files.push(DocumentSet::file(octets.into()));
        }
    }
    files
}

impl Contents {
    pub(crate) fn read(root: &Path, format: &dyn Format) -> Result<Self, Error> {
        let tree = StoredTree::read(root, format)?;
        let mut current = Place::read(root, format)?;
        current.files.retain(|path, _| !tree.owns(path));
        let mut rooms = BTreeMap::new();
        for name in names_in(root)? {
            if let Some(number) = room_number(&name).filter(|_| is_folder(&root.join(&name))) {
                rooms.insert(number, Place::read(&root.join(name), format)?);
            }
        }
        Ok(Self { current, rooms, tree })
    }

    /// Reads the sources that could go with a main document of `release`.
    pub(crate) fn hash_sources(&mut self, root: &Path, release: Option<&Bytes>) {
        self.current.hash_sources(root);
        for (number, room) in &mut self.rooms {
            if room.release.as_ref() == release {
                room.hash_sources(&root.join(room_name(*number)));
            }
        }
    }
}

impl Place {
    fn read(root: &Path, format: &dyn Format) -> Result<Self, Error> {
        let release = beside_main(root, format, layout::release_name, u64::MAX)?;
        let mut place = Self { release, files: BTreeMap::new() };
        for dir in ["", path::SOURCES] {
            place.add_files(root, dir, format).map_err(Error::io("list", &root.join(dir)))?;
        }
        Ok(place)
    }

    pub(crate) fn source_ids(&self) -> BTreeSet<String> {
        self.files.keys().filter_map(|path| layout::stored_source(path)).collect()
    }

    fn add_files(&mut self, root: &Path, dir: &str, format: &dyn Format) -> io::Result<()> {
        for entry in entries(&root.join(dir))?.unwrap_or_default() {
            let path = path::join(dir, &entry.file_name().to_string_lossy());
            if !layout::is_stored(format, &path) {
                continue;
            }
            let found = entry.metadata()?;
            if !found.is_dir() {
                self.files.insert(path, StoredFile { len: found.len(), sha256: None });
            }
        }
        Ok(())
    }

    /// A source that cannot be read gets no digest, so it has to be pushed again.
    fn hash_sources(&mut self, root: &Path) {
        for (path, file) in &mut self.files {
            if layout::stored_source(path).is_some()
                && let Ok(octets) = read_found(&root.join(path), file.len)
            {
                file.sha256 = Some(Digest::sha256(&octets).hex());
            }
        }
    }
}

impl StoredTree {
    fn read(dir: &Path, format: &dyn Format) -> Result<Self, Error> {
        let layout = Marker::read(dir)?.map(|marker| marker.layout).unwrap_or_default();
        let json = beside_main(dir, format, layout::listing_name, Listing::MAX_LEN as u64);
        let listing = json.ok().flatten().and_then(|json| Listing::from_json(&json).ok());
        let mut tree = Self { layout, listing, owned: BTreeSet::new() };
        tree.owned = match (layout, &tree.listing) {
            (Layout::Usual, _) => second_copy(dir)?.into_iter().collect(),
            (Layout::Listed, Some(listing)) => {
                let listed: BTreeSet<_> =
                    listing.files().map(|it| path::top_name(&it.path)).collect();
                let is_owned = |name: &String| listed.contains(&name[..]) || tree.has_proof(name);
                names_in(dir)?.into_iter().filter(is_owned).collect()
            }
            (Layout::Listed, None) => BTreeSet::new(),
        };
        Ok(tree)
    }

    /// Whether `path` is, or lies in, something that it owns.
    pub(crate) fn owns(&self, path: &str) -> bool {
        path::folders_above(path).chain([path]).any(|start| self.owned.contains(start))
    }

    /// Without its listing, nothing tells. What differs is then set aside, so that a fetch mends the folder.
    pub(crate) fn may_own(&self, name: &str) -> bool {
        let has_lost_listing = self.layout == Layout::Listed && self.listing.is_none();
        has_lost_listing
            || self.owned.iter().any(|owned| owned.to_lowercase() == name.to_lowercase())
    }

    /// Whether the folder's file at `path` is a proof of one of its documents.
    pub(crate) fn has_proof(&self, path: &str) -> bool {
        let Some(listing) = &self.listing else { return false };
        let mut roots = listing.roles().filter_map(|role| listing.root(role));
        self.layout == Layout::Listed
            && roots.any(|it| layout::proof_file(&it.path, path).is_some())
    }

    /// The digest that its listing has for the folder's file at `path`.
    pub(crate) fn sha256(&self, path: &str) -> Option<&str> {
        let listed = self.listing.as_ref()?.file(path.strip_prefix(self.layout.tree_prefix())?)?;
        Some(&listed.sha256)
    }
}

/// The file that `name_for` calls after the main document, under whichever usual name it is there.
pub(crate) fn beside_main(
    dir: &Path,
    format: &dyn Format,
    name_for: fn(&str) -> String,
    limit: u64,
) -> Result<Option<Bytes>, Error> {
    let read = |main| read_if_present(&dir.join(name_for(main)), limit).transpose();
    Ok(format.file_names().into_iter().find_map(read).transpose()?.map(Bytes::from))
}

/// `npamp/tree`, or `npamp` if that holds nothing else. Through a link, its removal would reach outside.
fn second_copy(dir: &Path) -> Result<Option<String>, Error> {
    let ours = dir.join(layout::OUR_FOLDER);
    if ours.is_symlink() || dir.join(layout::TREE).symlink_metadata().is_err() {
        return Ok(None);
    }
    Ok(Some(if names_in(&ours)?.len() == 1 { layout::OUR_FOLDER } else { layout::TREE }.to_owned()))
}

fn names_in(dir: &Path) -> Result<BTreeSet<String>, Error> {
    let found = entries(dir).map_err(Error::io("list", dir))?.unwrap_or_default();
    Ok(found.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}

pub(crate) fn room_name(number: u64) -> String {
    if number == 0 { WAITING.to_owned() } else { format!("{WAITING}-{number}") }
}

pub(crate) fn is_waiting_room(name: &str) -> bool {
    room_number(name).is_some()
}

fn room_number(name: &str) -> Option<u64> {
    let number = match name.strip_prefix(WAITING)? {
        "" => 0,
        rest => rest.strip_prefix('-')?.parse().ok()?,
    };
    (room_name(number) == name).then_some(number)
}

const WAITING: &str = ".npamp-waiting";
