//! One prefix of an object store, as a tree of files.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use npamp_store::{Error, Files};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;

#[derive(Clone)]
pub(super) struct Prefix {
    pub(super) store: Arc<dyn ObjectStore>,
    pub(super) path: Path,
}

/// By path under the prefix.
pub(super) type Objects = BTreeMap<String, ObjectMeta>;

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

    /// `Path::from` would escape the `%` in a source's file name a second time.
    pub(super) fn join(&self, path: &str) -> Result<Path, Error> {
        Path::parse(format!("{}/{path}", self.path))
            .map_err(|error| self.failed("name", path)(error.into()))
    }

    pub(super) fn failed(
        &self,
        action: &'static str,
        path: &str,
    ) -> impl Fn(object_store::Error) -> Error + use<> {
        let path = self.show(path);
        move |cause| Error::Io { action, path: path.clone(), cause: cause.into() }
    }

    fn show(&self, path: &str) -> String {
        format!("{}/{}/{path}", self.store, self.path)
    }
}

/// A listing whose objects are read on request, from a thread that may block.
pub(super) struct Tree {
    pub(super) prefix: Prefix,
    pub(super) objects: Objects,
    pub(super) runtime: Handle,
}

impl Files for Tree {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        let paths = self.objects.keys().map(|path| path.rsplit_once('/').unwrap_or(("", path)));
        Ok(paths.filter(|(found, _)| *found == dir).map(|(_, name)| name.to_owned()).collect())
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        let (location, failed) = (self.prefix.join(path)?, self.prefix.failed("read", path));
        self.runtime.block_on(async {
            match self.prefix.store.get(&location).await {
                Err(object_store::Error::NotFound { .. }) => Err(Error::Unstable(self.show(path))),
                Ok(found) if found.meta.size > limit => {
                    Err(Error::TooLarge { path: self.show(path), limit })
                }
                found => found.map_err(&failed)?.bytes().await.map_err(&failed),
            }
        })
    }

    fn show(&self, path: &str) -> String {
        self.prefix.show(path)
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        let is_same = self.runtime.block_on(self.prefix.list())? == self.objects;
        if is_same { Ok(()) } else { Err(Error::Unstable(self.show(""))) }
    }
}
