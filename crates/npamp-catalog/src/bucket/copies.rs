//! Writing the plain copies, for web clients and for replicas that read no index.

use std::collections::BTreeSet;

use bytes::Bytes;
use data_encoding::HEXLOWER;
use md5::{Digest, Md5};
use npamp_model::Format;
use npamp_store::export::Upload;
use npamp_store::{Error, layout};
use object_store::PutMode;

use super::objects::{Headers, Objects, Prefix, in_parallel, unless_changed};

pub(super) struct Copies<'a> {
    pub(super) prefix: &'a Prefix,
    pub(super) mapping: &'a dyn Format,
    /// What was there. A copy that has changed since is not overwritten.
    pub(super) objects: &'a Objects,
    /// The copies of other uploads, besides those whose names a stored folder has.
    pub(super) known: &'a BTreeSet<String>,
    /// The ids of their sources. Any other key in `sources/` is somebody else's.
    pub(super) known_sources: &'a BTreeSet<String>,
    pub(super) writes: Writes,
}

/// Which copies are written.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Writes {
    Changed,
    All,
    /// All, with neither conditions nor headers.
    Bare,
}

impl Copies<'_> {
    /// Says whether no other writer came between.
    ///
    /// The release follows what it covers, so a reader can tell that a mix is not whole. The main
    /// document is last, since a new entry is listed once it has one.
    pub(super) async fn write(&self, upload: &Upload) -> Result<bool, Error> {
        let release = layout::release_name(&upload.main);
        let is_last = |path: &String| *path == release || *path == upload.main;
        let covered = upload.stored.iter().filter(|(path, _)| !is_last(path));
        if !self.write_all(upload.referenced.iter().collect()).await?
            || !self.write_all(covered.collect()).await?
        {
            return Ok(false);
        }
        // What cannot be removed must not keep the release from those who can read it anyway.
        let removed = self.remove_others(upload).await;
        for path in [&release, &upload.main] {
            if let Some(octets) = upload.stored.get(path)
                && !self.write_one(path, octets).await?
            {
                return Ok(false);
            }
        }
        removed.map(|()| true)
    }

    /// Refuses to replace a key that no upload wrote. Without `has_upload`, that is any key.
    pub(super) async fn check_ours(&self, upload: &Upload, has_upload: bool) -> Result<(), Error> {
        for (path, octets) in upload.stored.iter().chain(&upload.referenced) {
            let is_anothers =
                self.objects.contains_key(path) && !(has_upload && self.is_ours(path));
            if is_anothers && !self.holds(path, octets).await? {
                return Err(Error::NotOurs { path: self.prefix.show(path) });
            }
        }
        Ok(())
    }

    fn is_ours(&self, path: &str) -> bool {
        if self.known.contains(path) {
            return true;
        }
        match layout::owning_source(path) {
            Some(id) => self.known_sources.contains(&id),
            None => !path.contains('/') && layout::is_stored(self.mapping, path),
        }
    }

    async fn write_all(&self, copies: Vec<(&String, &Bytes)>) -> Result<bool, Error> {
        let writes = copies.into_iter().map(|(path, octets)| self.write_one(path, octets));
        Ok(in_parallel(writes.collect()).await?.into_iter().all(|is_written| is_written))
    }

    async fn write_one(&self, path: &str, octets: &Bytes) -> Result<bool, Error> {
        let (mode, headers) = match self.writes {
            Writes::Bare => (PutMode::Overwrite, None),
            Writes::Changed if self.holds(path, octets).await? => return Ok(true),
            Writes::Changed | Writes::All => (
                unless_changed(self.objects.get(path)),
                Some(Headers::changing(npamp_model::path::media_type(path))),
            ),
        };
        Ok(self.prefix.write(path, octets.clone(), mode, headers).await?.is_some())
    }

    async fn holds(&self, path: &str, octets: &Bytes) -> Result<bool, Error> {
        let size = octets.len() as u64;
        let Some(meta) = self.objects.get(path).filter(|meta| meta.size == size) else {
            return Ok(false);
        };
        if has_md5_tag(meta.e_tag.as_deref(), octets) {
            return Ok(true);
        }
        match self.prefix.read(path, size).await {
            Err(Error::TooLarge { .. }) => Ok(false),
            found => Ok(found?.is_some_and(|found| found.octets == *octets)),
        }
    }

    async fn remove_others(&self, upload: &Upload) -> Result<(), Error> {
        let is_dropped = |path: &String| {
            self.is_ours(path)
                && !upload.stored.contains_key(path)
                && !upload.referenced.contains_key(path)
        };
        let dropped = self.objects.iter().filter(|(path, _)| is_dropped(path));
        self.prefix.delete(dropped.map(|(_, meta)| meta.location.clone()).collect()).await
    }
}

/// S3's ETag is an object's MD5, unless it was sent in parts or is encrypted by KMS or the
/// customer's key. A match only spares a request: nothing is trusted for it.
pub(super) fn has_md5_tag(e_tag: Option<&str>, octets: &[u8]) -> bool {
    e_tag.is_some_and(|tag| tag.trim_matches('"') == HEXLOWER.encode(&Md5::digest(octets)))
}
