//! What a stored folder holds, as a plan needs to know it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::Mapping;
use npamp_crypto::Digest;

use crate::names::entries;
use crate::read::{read_found, read_if_present};
use crate::stored_tree::StoredTree;
use crate::{Error, layout};

/// The files that npamp stored in a folder. Those of other programs are not here.
#[derive(Debug, Default)]
pub(crate) struct Held {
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
    pub(crate) files: BTreeMap<String, HeldFile>,
}

#[derive(Debug, Default)]
pub(crate) struct HeldFile {
    pub(crate) len: u64,
    /// In hexadecimal, once [`Place::hash_sources`] has read it.
    pub(crate) sha256: Option<String>,
}

impl Held {
    pub(crate) fn read(root: &Path, mapping: &dyn Mapping) -> Result<Self, Error> {
        let tree = StoredTree::read(root, mapping)?;
        let mut current = Place::read(root, mapping)?;
        current.files.retain(|path, _| !tree.owns(path));
        let mut rooms = BTreeMap::new();
        for number in room_numbers(root).map_err(Error::io("list", root))? {
            rooms.insert(number, Place::read(&root.join(room_name(number)), mapping)?);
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
    fn read(root: &Path, mapping: &dyn Mapping) -> Result<Self, Error> {
        let mut place = Self::default();
        for dir in ["", layout::SOURCES] {
            place.add_files(root, dir, mapping).map_err(Error::io("list", &root.join(dir)))?;
        }
        for main in mapping.file_names() {
            if let Some(release) =
                read_if_present(&root.join(layout::release_name(main)), u64::MAX)?
            {
                place.release = Some(release.into());
                break;
            }
        }
        Ok(place)
    }

    pub(crate) fn source_ids(&self) -> BTreeSet<String> {
        self.files.keys().filter_map(|path| layout::stored_source(path)).collect()
    }

    fn add_files(&mut self, root: &Path, dir: &str, mapping: &dyn Mapping) -> io::Result<()> {
        for entry in entries(&root.join(dir))?.unwrap_or_default() {
            let path = layout::join(dir, &entry.file_name().to_string_lossy());
            if !layout::is_stored(mapping, &path) {
                continue;
            }
            let found = entry.metadata()?;
            if !found.is_dir() {
                self.files.insert(path, HeldFile { len: found.len(), sha256: None });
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

pub(crate) fn room_name(number: u64) -> String {
    if number == 0 { WAITING.to_owned() } else { format!("{WAITING}-{number}") }
}

pub(crate) fn is_waiting_room(name: &str) -> bool {
    room_number(name).is_some()
}

fn room_number(name: &str) -> Option<u64> {
    if name == WAITING {
        return Some(0);
    }
    let number = name.strip_prefix(WAITING)?.strip_prefix('-')?.parse().ok()?;
    if room_name(number) != name {
        return None;
    }
    Some(number)
}

fn room_numbers(root: &Path) -> io::Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in entries(root)?.unwrap_or_default() {
        if let Some(number) = room_number(&entry.file_name().to_string_lossy())
            && entry.file_type()?.is_dir()
        {
            numbers.push(number);
        }
    }
    Ok(numbers)
}

const WAITING: &str = ".npamp-waiting";
