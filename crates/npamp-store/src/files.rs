//! Where a loader reads from.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bytes::Bytes;
use npamp_model::path;

use crate::{Error, layout};

/// A tree of files that a [`Loader`](crate::Loader) reads. Paths have `/` separators.
pub trait Files {
    /// The names of the files in `dir`, sorted. The top is `""`, and an absent folder has none.
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error>;

    /// A file's octets, unless it has more than `limit`.
    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error>;

    /// As [`read`](Self::read), for a file that the caller named, which may be a pipe.
    fn read_named(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        self.read(path, limit)
    }

    /// How messages name `path`.
    fn show(&self, path: &str) -> String;

    /// Whether the mode of a file that has been read lets it run.
    fn is_executable(&self, _path: &str) -> bool {
        false
    }

    /// Whether these are the files of a commit. References may then reach all of it, and nothing is ignored.
    fn is_commit(&self) -> bool {
        false
    }

    /// The path in the tree that `path` leads to once links are followed, unless it leaves.
    fn resolve(&self, path: &str) -> Option<String> {
        Some(path.to_owned())
    }

    /// Where `path` is once links are followed: on this machine, or in a commit whose top is `/`.
    fn real_path(&self, _path: &str) -> Option<PathBuf> {
        None
    }

    /// The names of the folders in `dir`, sorted, if this kind of tree can tell.
    fn folders(&mut self, _dir: &str) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    /// Whether there is a folder at `dir`, as far as this kind of tree can tell.
    fn has_folder(&self, _dir: &str) -> bool {
        false
    }

    /// Says that of the names listed in `dir`, only these need count as a change.
    fn narrow(&mut self, _dir: &str, _names: NameFilter) {}

    /// Fails if anything listed or read has changed since.
    fn check_unchanged(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// The names in one folder that would have made a difference to a load.
#[derive(Debug, Default)]
pub struct NameFilter {
    /// In lowercase. A tree may look for thousands.
    names: BTreeSet<String>,
    others: BTreeSet<Wanted>,
}

impl NameFilter {
    /// Whether a file of this name matters.
    pub fn matches(&self, name: &str) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
            || self.others.iter().any(|wanted| wanted.matches(name))
    }

    pub(crate) fn add(&mut self, wanted: Wanted) {
        match wanted {
            Wanted::Named(name) => self.names.insert(name.to_ascii_lowercase()),
            other => self.others.insert(other),
        };
    }
}

#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Wanted {
    /// Every file.
    Any,
    /// This name, in any letter case.
    Named(String),
    /// A proof of the document with this name.
    ProofOf(String),
    /// A public key, a key binding or a revocation.
    KeyOrStatement,
    /// The file of the source with this id.
    Source(String),
}

impl Wanted {
    pub(crate) fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Named(wanted) => name.eq_ignore_ascii_case(wanted),
            Self::ProofOf(document) => layout::proof_file(document, name).is_some(),
            Self::KeyOrStatement => {
                path::ends_with(name, layout::PUBLIC_KEY) || layout::is_statement(name)
            }
            Self::Source(id) => layout::source_id(name).as_ref() == Some(id),
        }
    }
}
