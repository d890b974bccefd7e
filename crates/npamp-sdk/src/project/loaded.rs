//! A pin, as `load` gives it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, Mapping, Role};
use npamp_trust::{ListedFile, Listing, Refusal};

use crate::{External, Misuse, Result, consumer};

/// A pin's approved documents. They were checked against the lock as they were read.
#[derive(Clone)]
pub struct Pinned {
    pub(super) mapping: Arc<dyn Mapping>,
    pub(super) digest: String,
    pub(super) dir: PathBuf,
    pub(super) bundle: Bundle,
}

impl Pinned {
    /// The main document.
    pub fn main(&self) -> &Bytes {
        self.bundle.main.octets()
    }

    /// Each source with its id.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &Bytes)> {
        self.bundle.sources.iter().map(|(id, set)| (id.as_str(), set.octets()))
    }

    /// The name of its mapping.
    pub fn mapping(&self) -> &str {
        self.mapping.name()
    }

    /// Names its documents and policy exactly, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Its folder. What lies there may have changed since it was read.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Its OpenAPI description as one JSON document, with the pinned files that it refers to
    /// resolved into it. It reads no file.
    ///
    /// Without an id, that is the only source, or the main document if there is no source.
    pub fn openapi(&self, source: Option<&str>, external: External) -> Result<Vec<u8>> {
        let role = self.description(source)?;
        let document = self.bundle.get(Some(&role))?.octets();
        let tree = self.bundle.tree.as_ref();
        let listing = tree.map(|tree| Listing::from_json(tree.listing())).transpose();
        let listing = listing.map_err(Refusal::MalformedListing)?;
        let octets_of = |file: &ListedFile| Some(tree?.get(&file.sha256)?.octets());
        let mapping = &*self.mapping;
        Ok(consumer::bundle(mapping, &role, document, listing.as_ref(), octets_of, external)?.json)
    }

    fn description(&self, source: Option<&str>) -> Result<Role, Misuse> {
        let ids: Vec<_> = self.bundle.sources.keys().cloned().collect();
        match (source, &ids[..]) {
            (None, []) => Ok(Role::Main),
            (None, [only]) => Ok(Role::Source(only.clone())),
            (Some(id), _) if self.bundle.sources.contains_key(id) => Ok(Role::Source(id.into())),
            _ => Err(Misuse::WhichSource(ids)),
        }
    }
}

impl fmt::Debug for Pinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned")
            .field("mapping", &self.mapping())
            .field("digest", &self.digest)
            .field("dir", &self.dir)
            .finish_non_exhaustive()
    }
}
