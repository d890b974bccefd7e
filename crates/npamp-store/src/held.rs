//! What a stored folder holds, as a plan needs to know it.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::Mapping;

use crate::listing::entries;
use crate::read::read_if_present;
use crate::{Error, layout};

/// The files that npamp stored in a folder. Those of other programs are not here.
#[derive(Debug, Default)]
pub(crate) struct Held {
    /// What readers see.
    pub(crate) current: Place,
    /// The sources that wait for their main document.
    pub(crate) waiting: Option<Place>,
}

/// The files of one release, or of documents without one.
#[derive(Debug, Default)]
pub(crate) struct Place {
    pub(crate) release: Option<Bytes>,
    /// Relative to the place.
    pub(crate) files: BTreeSet<String>,
}

impl Held {
    pub(crate) fn read(root: &Path, mapping: &dyn Mapping) -> Result<Self, Error> {
        let current = Place::read(root, mapping)?;
        let room = root.join(WAITING);
        let waiting = if room.is_dir() { Some(Place::read(&room, mapping)?) } else { None };
        Ok(Self { current, waiting })
    }
}

impl Place {
    fn read(root: &Path, mapping: &dyn Mapping) -> Result<Self, Error> {
        let mut files = BTreeSet::new();
        for dir in ["", layout::SOURCES] {
            let path = root.join(dir);
            let names = file_names(&path).map_err(Error::io("list", &path))?;
            files.extend(names.iter().map(|name| layout::join(dir, name)));
        }
        files.retain(|path| layout::is_stored(mapping, path));
        let release_path = root.join(layout::release_name(mapping.file_name()));
        let release = read_if_present(&release_path, u64::MAX)?.map(Bytes::from);
        Ok(Self { release, files })
    }
}

pub(crate) fn is_waiting_room(name: &str) -> bool {
    name == WAITING
}

fn file_names(dir: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in entries(dir)?.unwrap_or_default() {
        if !entry.file_type()?.is_dir() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

pub(crate) const WAITING: &str = ".npamp-waiting";
