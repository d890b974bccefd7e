//! The files that one load sees.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use bytes::Bytes;

use crate::cause::Cause;
use crate::marker::MARKER;
use crate::wanted::Wanted;
use crate::{Error, Files, NameFilter, layout};

/// A tree whose folders are each listed once.
pub(crate) struct Tree<'a> {
    files: &'a mut dyn Files,
    listings: BTreeMap<String, Listing>,
    /// The documents that the caller chose. They and their proofs may be anywhere.
    named: Vec<&'a str>,
    is_stored: bool,
}

struct Listing {
    names: Vec<String>,
    /// All that was looked for among them.
    wanted: NameFilter,
}

impl<'a> Tree<'a> {
    pub(crate) fn new(files: &'a mut dyn Files, named: Vec<&'a str>) -> Self {
        Self { files, listings: BTreeMap::new(), named, is_stored: false }
    }

    /// Finds out whether npamp stored this folder. A stranger then wrote its documents, and the
    /// operator's own files may lie beside them.
    pub(crate) fn read_marker(&mut self) -> Result<(), Error> {
        self.is_stored = self.find(MARKER)?.is_some();
        Ok(())
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.is_stored
    }

    /// The names of the wanted files in `dir`, sorted.
    pub(crate) fn select(&mut self, dir: &str, wanted: Wanted) -> Result<Vec<String>, Error> {
        let listing = match self.listings.entry(dir.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let names = self.files.list(dir)?;
                unknown.insert(Listing { names, wanted: NameFilter::default() })
            }
        };
        let found = listing.names.iter().filter(|name| wanted.matches(name)).cloned().collect();
        listing.wanted.add(wanted);
        Ok(found)
    }

    /// The file at `path`, or else one whose name differs only in letter case.
    pub(crate) fn find(&mut self, path: &str) -> Result<Option<String>, Error> {
        let (dir, name) = layout::split(path);
        let found = self.select(dir, Wanted::Named(name.to_owned()))?;
        if found.iter().any(|found| found == name) {
            return Ok(Some(layout::join(dir, name)));
        }
        if self.is_stored {
            // npamp would have given it the exact name.
            return Ok(None);
        }
        Ok(found.first().map(|other| layout::join(dir, other)))
    }

    /// Reads a file. Unless the caller named it, a link must not make it one from elsewhere.
    pub(crate) fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        if self.named.contains(&path) {
            return self.files.read_named(path, limit);
        }
        let octets = self.read_anywhere(path, limit)?;
        let is_proof_of_named = self.named.iter().any(|named| layout::belongs_to(named, path));
        if !is_proof_of_named && !self.contains(path) {
            return Err(Cause::LinkLeaves.about(self.show(path)));
        }
        Ok(octets)
    }

    /// Reads a file, wherever a link leads.
    pub(crate) fn read_anywhere(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        self.files.read(path, limit)
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    pub(crate) fn show(&self, path: &str) -> String {
        self.files.show(path)
    }

    /// Ends the load, and fails if what it saw has changed.
    pub(crate) fn check_unchanged(self) -> Result<(), Error> {
        for (dir, listing) in self.listings {
            self.files.narrow(&dir, listing.wanted);
        }
        self.files.check_unchanged()
    }
}
