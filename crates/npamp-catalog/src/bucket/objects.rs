//! One prefix of an object store.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use npamp_store::Error;
use object_store::path::Path;
use object_store::{
    Attribute, Attributes, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutOptions, PutResult,
    UpdateVersion,
};

#[derive(Clone)]
pub(super) struct Prefix {
    pub(super) store: Arc<dyn ObjectStore>,
    pub(super) path: Path,
}

/// By path under the prefix.
pub(super) type Objects = BTreeMap<String, ObjectMeta>;

/// An object that was read.
pub(super) struct Found {
    pub(super) meta: ObjectMeta,
    pub(super) octets: Bytes,
}

/// What a web host says of an object.
#[derive(Clone, Copy)]
pub(super) struct Headers {
    media_type: &'static str,
    cache_control: &'static str,
}

impl Prefix {
    /// The library follows the pages, and promises no order.
    pub(super) async fn list(&self) -> Result<Objects, Error> {
        let found: Vec<_> = self
            .store
            .list(Some(&self.path))
            .try_collect()
            .await
            .map_err(self.failed("list", ""))?;
        let relative = |meta: ObjectMeta| {
            let path: Path = meta.location.prefix_match(&self.path)?.collect();
            Some((path.into(), meta))
        };
        Ok(found.into_iter().filter_map(relative).collect())
    }

    /// `None` if there is no such object.
    pub(super) async fn read(&self, path: &str, limit: u64) -> Result<Option<Found>, Error> {
        let failed = self.failed("read", path);
        let found = match self.store.get(&self.join(path)?).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            found => found.map_err(&failed)?,
        };
        if found.meta.size > limit {
            return Err(Error::TooLarge { path: self.show(path), limit });
        }
        let meta = found.meta.clone();
        Ok(Some(Found { meta, octets: found.bytes().await.map_err(&failed)? }))
    }

    /// `None` if the condition in `mode` did not hold.
    pub(super) async fn write(
        &self,
        path: &str,
        octets: Bytes,
        mode: PutMode,
        headers: Option<Headers>,
    ) -> Result<Option<PutResult>, Error> {
        use object_store::Error::{AlreadyExists, NotImplemented, Precondition};
        let is_conditional = mode != PutMode::Overwrite;
        let attributes = headers.map(Attributes::from).unwrap_or_default();
        let options = PutOptions { mode, attributes, ..PutOptions::default() };
        match self.store.put_opts(&self.join(path)?, octets.into(), options).await {
            Ok(written) => Ok(Some(written)),
            // S3's 409, for a write that overlaps another, arrives as the first of these.
            Err(AlreadyExists { .. } | Precondition { .. }) if is_conditional => Ok(None),
            Err(NotImplemented { .. }) if is_conditional => {
                Err(Error::NoConditionalWrites { path: self.show(""), cause: None })
            }
            Err(cause) => Err(self.failed("upload", path)(cause)),
        }
    }

    pub(super) async fn delete(&self, objects: Vec<Path>) -> Result<(), Error> {
        let mut outcomes = self.store.delete_stream(stream::iter(objects).map(Ok).boxed());
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(cause) => return Err(self.failed("delete from", "")(cause)),
            }
        }
        Ok(())
    }

    pub(super) fn folder(&self, name: Option<&str>) -> Result<Self, Error> {
        Ok(Self { store: self.store.clone(), path: self.join(name.unwrap_or(""))? })
    }

    pub(super) fn failed(
        &self,
        action: &'static str,
        path: &str,
    ) -> impl Fn(object_store::Error) -> Error + use<> {
        let path = self.show(path);
        move |cause| Error::Io { action, path: path.clone(), cause: cause.into() }
    }

    pub(super) fn show(&self, path: &str) -> String {
        format!("{}/{}/{path}", self.store, self.path)
    }

    /// `Path::from` would escape the `%` in a source's file name a second time.
    fn join(&self, path: &str) -> Result<Path, Error> {
        Path::parse(format!("{}/{path}", self.path))
            .map_err(|error| self.failed("name", path)(error.into()))
    }
}

impl Headers {
    /// Without `public`, a shared cache keeps nothing that was read with credentials.
    pub(super) const IMMUTABLE: Self = Self {
        media_type: "application/octet-stream",
        cache_control: "max-age=31536000, immutable",
    };

    pub(super) fn changing(media_type: &'static str) -> Self {
        Self { media_type, cache_control: "no-cache" }
    }
}

impl From<Headers> for Attributes {
    fn from(headers: Headers) -> Self {
        Self::from_iter([
            (Attribute::ContentType, headers.media_type),
            (Attribute::CacheControl, headers.cache_control),
        ])
    }
}

/// A write that holds only if the object is still as it was seen, or still absent.
pub(super) fn unless_changed(seen: Option<&ObjectMeta>) -> PutMode {
    match seen {
        Some(meta) => PutMode::Update(UpdateVersion {
            e_tag: meta.e_tag.clone(),
            version: meta.version.clone(),
        }),
        None => PutMode::Create,
    }
}

/// Runs `requests`, several at once, until the first failure. The outcomes are in any order.
pub(super) async fn in_parallel<T>(
    requests: Vec<impl Future<Output = Result<T, Error>>>,
) -> Result<Vec<T>, Error> {
    stream::iter(requests).buffer_unordered(PARALLEL).try_collect().await
}

/// Whether the store failed to answer, which says nothing of what it holds.
pub(super) fn is_fault(error: &Error) -> bool {
    matches!(error, Error::Io { .. })
}

const PARALLEL: usize = 16;
