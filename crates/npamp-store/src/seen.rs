//! What was seen of a file or a folder, and whether it still holds.
//!
//! An equal stamp proves that nothing changed only if the stamp was a tick old when it was taken.
//! Until a check finds it so, the octets or the names themselves are compared.

use std::path::Path;

use bytes::Bytes;
use npamp_os::Stamp;

use crate::NameFilter;
use crate::read::{self, Kind, read_found};

#[derive(Debug)]
pub(crate) struct SeenFile {
    stamp: Option<Stamp>,
    /// Kept while the stamp proves nothing.
    reading: Option<Reading>,
}

#[derive(Debug)]
pub(crate) struct Reading {
    pub(crate) limit: u64,
    /// `None` if it failed.
    pub(crate) octets: Option<Bytes>,
}

#[derive(Debug)]
pub(crate) struct SeenListing {
    look: Look,
    /// `None` if the folder was absent, or could not be listed.
    names: Option<Vec<String>>,
    interest: Interest,
}

#[derive(Debug)]
enum Interest {
    /// Every name, unless the one who listed it narrows that.
    Open,
    Only(NameFilter),
    /// Every name, since it was listed for more than one purpose.
    All,
}

/// A stamp, taken before what it vouches for is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Look {
    stamp: Option<Stamp>,
    pub(crate) is_recent: bool,
}

impl Look {
    pub(crate) fn at(path: &Path) -> Self {
        let stamp = Stamp::of(path);
        Self { stamp, is_recent: stamp.is_some_and(|stamp| stamp.is_recent()) }
    }
}

impl SeenFile {
    pub(crate) fn new(look: Look, reading: Reading) -> Self {
        let reading = if look.is_recent { Some(reading) } else { None };
        Self { stamp: look.stamp, reading }
    }

    pub(crate) fn has_changed(&mut self, path: &Path) -> bool {
        let look = Look::at(path);
        if look.stamp != self.stamp {
            return true;
        }
        let Some(reading) = &self.reading else { return false };
        if read_found(path, reading.limit).ok().as_deref() != reading.octets.as_deref() {
            return true;
        }
        if !look.is_recent {
            self.reading = None;
        }
        false
    }
}

impl SeenListing {
    pub(crate) fn new(look: Look, names: Option<Vec<String>>) -> Self {
        Self { look, names, interest: Interest::Open }
    }

    pub(crate) fn narrow(&mut self, filter: NameFilter) {
        if matches!(self.interest, Interest::Open) {
            self.interest = Interest::Only(filter);
        }
    }

    pub(crate) fn was_there(&self) -> bool {
        self.names.is_some()
    }

    pub(crate) fn widen(&mut self) {
        self.interest = Interest::All;
    }

    /// A name that matters and has come or gone, or `""` if the folder itself has.
    pub(crate) fn change(&mut self, dir: &Path, kind: Kind) -> Option<String> {
        let look = Look::at(dir);
        if look.stamp == self.look.stamp && !self.look.is_recent {
            return None;
        }
        let names = read::names(dir, kind).unwrap_or(None);
        if names.is_some() != self.names.is_some() {
            return Some(String::new());
        }
        let old = self.names.as_deref().unwrap_or_default();
        let new = names.as_deref().unwrap_or_default();
        if let Some(name) =
            absent_from(new, old).chain(absent_from(old, new)).find(|name| self.matters(name))
        {
            return Some(name.clone());
        }
        // The next check is a stat again, once the folder is quiet.
        self.look = look;
        self.names = names;
        None
    }

    fn matters(&self, name: &str) -> bool {
        match &self.interest {
            Interest::Only(filter) => filter.matches(name),
            Interest::Open | Interest::All => true,
        }
    }
}

/// Those of `names` that `sorted` lacks.
fn absent_from<'a>(sorted: &'a [String], names: &'a [String]) -> impl Iterator<Item = &'a String> {
    names.iter().filter(|name| sorted.binary_search(name).is_err())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Stands for a write within the tick: the stamp is today's, and the content is not.
    fn recent(path: &Path) -> Look {
        Look { is_recent: true, ..Look::at(path) }
    }

    #[test]
    fn a_write_that_leaves_a_recent_stamp_as_it_is_still_shows() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        fs::write(&path, "new").unwrap();
        let reading = Reading { limit: 9, octets: Some("old".into()) };
        assert!(SeenFile::new(recent(&path), reading).has_changed(&path));
        let mut listing = SeenListing::new(recent(dir.path()), Some(vec![]));
        assert_eq!(listing.change(dir.path(), Kind::Files).unwrap(), "file");
    }

    #[test]
    fn only_stamps_are_compared_once_they_are_a_tick_old() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        fs::write(&path, "same").unwrap();
        let mut file =
            SeenFile::new(recent(&path), Reading { limit: 9, octets: Some("same".into()) });
        let mut listing = SeenListing::new(recent(dir.path()), Some(vec!["file".into()]));
        std::thread::sleep(Stamp::TICK * 2);
        assert!(!file.has_changed(&path));
        assert!(file.reading.is_none());
        assert_eq!(listing.change(dir.path(), Kind::Files), None);
        // Listing it again would show this.
        listing.names = Some(vec![]);
        assert_eq!(listing.change(dir.path(), Kind::Files), None);
    }
}
