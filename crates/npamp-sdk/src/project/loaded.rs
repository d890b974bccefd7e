//! A pin, as `load` gives it.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use npamp_cc_doc::Role;

use super::version::Version;
use crate::{External, Misuse, Result, views};

/// A pin's approved documents. They were checked against the lock as they were read.
#[derive(Clone)]
pub struct Pinned {
    pub(super) version: Version,
    pub(super) digest: String,
    pub(super) dir: PathBuf,
    pub(super) entry: PathBuf,
}

impl Pinned {
    /// The main document.
    pub fn main(&self) -> &Bytes {
        self.version.snapshot.bundle().main.octets()
    }

    /// Each source with its id.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &Bytes)> {
        self.version.snapshot.bundle().sources.iter().map(|(id, set)| (id.as_str(), set.octets()))
    }

    /// The name of its mapping.
    pub fn mapping(&self) -> &str {
        self.version.snapshot.mapping()
    }

    /// Names its documents and policy exactly, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Its folder. What lies there may have changed since it was read.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The file in that folder to give a loader, from which its sources and references resolve.
    pub fn entry(&self) -> &Path {
        &self.entry
    }

    /// Its OpenAPI description as one JSON document, with the pinned files that it refers to
    /// resolved into it. It reads no file.
    ///
    /// Without an id, that is the only source, or the main document if there is no source.
    pub fn openapi(&self, source: Option<&str>, external: External) -> Result<Vec<u8>> {
        let role = self.description(source)?;
        let Version { entry, format, snapshot, .. } = &self.version;
        let served_at = entry.served_at.as_ref().and_then(|url| url.parse().ok());
        Ok(views::bundle(&**format, snapshot, &role, served_at.as_ref(), external)?.json)
    }

    fn description(&self, source: Option<&str>) -> Result<Role, Misuse> {
        let ids: Vec<_> = self.version.snapshot.bundle().sources.keys().cloned().collect();
        match (source, &ids[..]) {
            (None, []) => Ok(Role::Main),
            (None, [only]) => Ok(Role::Source(only.clone())),
            (Some(id), _) if self.version.snapshot.bundle().sources.contains_key(id) => {
                Ok(Role::Source(id.into()))
            }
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
