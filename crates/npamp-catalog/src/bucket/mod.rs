//! A catalog on object storage.

mod copies;
mod entries;
mod indexed;
mod load;
mod objects;
mod upload;
mod versions;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_cc_doc::Bundle;
use npamp_store::{Error, Loaded, Loader};
use npamp_wire::Printable;
use object_store::ObjectStore;
use object_store::path::Path;
use tokio::sync::{OwnedMutexGuard, Semaphore, watch};

use self::entries::{Answer, Entries, Handle, Job, Next};
use self::objects::Prefix;
use self::upload::Uploader;
pub use self::upload::{UploadOptions, Uploaded};
use self::versions::Lister;
use crate::catalog::{Listing, Provider};
use crate::{Condition, Mappings};

/// A prefix that holds one document's folder, or a folder for each entry. Clones share the cache.
///
/// An entry loads on its first request. While the store is down, or holds nothing whole and as new,
/// the cached snapshot stays in service. Give the store short timeouts and few retries: a request
/// for any other entry waits for them.
#[derive(Clone)]
pub struct Bucket(Arc<Inner>);

struct Inner {
    prefix: Prefix,
    loader: Loader,
    entries: Mutex<Entries>,
    /// Held during a refresh, so that an older listing never follows a newer one.
    lister: tokio::sync::Mutex<Lister>,
    /// It changes only while `entries` is held.
    listing: watch::Sender<Listing>,
    /// Bounds the memory of loads in progress.
    loads: Arc<Semaphore>,
}

impl Bucket {
    /// A bucket with no entries until the first [`refresh`](Self::refresh).
    ///
    /// Of the `mappings` that are served from this prefix, the bucket of the first warns of the
    /// entries that none serves.
    pub fn new(
        store: Arc<dyn ObjectStore>,
        prefix: Path,
        loader: Loader,
        cache_size: u64,
        mappings: Mappings,
    ) -> Self {
        Self(Arc::new(Inner {
            prefix: Prefix { store, path: prefix },
            loader,
            entries: Mutex::new(Entries::new(cache_size)),
            lister: Lister::new(mappings).into(),
            listing: watch::Sender::default(),
            loads: Arc::new(Semaphore::new(8)),
        }))
    }

    /// Lists the prefix, and returns how many entries it has. A failure changes nothing.
    ///
    /// It also starts the loads that failed again, and announces each that then succeeds. An entry
    /// that has been loaded before and has changed is loaded too.
    pub async fn refresh(&self) -> Result<usize, Error> {
        let mut lister = self.0.lister.lock().await;
        let listed = lister.list(&self.0.prefix, &self.0.loader).await;
        let versions = listed.inspect_err(|_| self.entries().condition.count_failure())?;
        let count = versions.len();
        let mut entries = self.entries();
        entries.update(versions);
        let listing = entries.listing();
        self.0.listing.send_if_modified(|old| std::mem::replace(old, listing) != *old);
        for handle in entries.due() {
            if let Ok(turn) = handle.turn.clone().try_lock_owned() {
                tokio::spawn(self.clone().answer(handle, turn));
            }
        }
        Ok(count)
    }

    /// Makes the prefix hold `bundle`, in one step for whoever reads its index.
    ///
    /// It fails with [`Error::Superseded`] if a later release of the same name is there, or another
    /// with the same serial. It keeps the prefix's revocations, and leaves out restricted sources.
    /// A store whose client has no conditional writes gets only the plain copies.
    pub async fn upload(&self, bundle: &Bundle, options: UploadOptions) -> Result<Uploaded, Error> {
        Uploader::new(&self.0.prefix, &self.0.loader, bundle, options)?.run().await
    }

    async fn get(&self, entry: Option<&str>) -> Answer {
        let handle = self.entries().select(entry)?;
        let turn = handle.turn.clone().lock_owned().await;
        self.clone().answer(handle, turn).await
    }

    async fn answer(self, handle: Handle, turn: OwnedMutexGuard<()>) -> Answer {
        let next = self.entries().next(&handle);
        let job = match next {
            Next::Answer(answer) => return answer,
            Next::Load(job) => job,
        };
        // A request may be cancelled, but a load's thread cannot. So a load that has begun is a
        // task of its own, which keeps its permit and the entry's turn, and fills the cache.
        let permit = self.0.loads.clone().acquire_owned().await;
        let loading = tokio::spawn(async move {
            let _held = (permit, turn);
            let outcome = self.load(&handle, &job).await;
            self.finish(&handle, job, outcome)
        });
        loading.await.unwrap_or_else(|_| Err(npamp_cc_doc::Error::not_delivered("the load failed")))
    }

    async fn load(&self, handle: &Handle, job: &Job) -> Result<Loaded, Error> {
        let prefix = self.0.prefix.folder(handle.name.as_deref())?;
        let loaded = load::load(&prefix, &self.0.loader, job.previous.clone()).await?;
        for id in self.0.loader.mapping.restricted_sources() {
            if loaded.bundle.sources.contains_key(*id)
                && job.previous.as_deref() != Some(&loaded.bundle)
            {
                let place = Printable(prefix.show(""));
                tracing::warn!(
                    "source {id:?} is only for allowed peers, so {place} must not be public"
                );
            }
        }
        Ok(loaded)
    }

    fn finish(&self, handle: &Handle, job: Job, outcome: Result<Loaded, Error>) -> Answer {
        let mut entries = self.entries();
        let answer = entries.finish(handle, job, outcome);
        if let Some(summary) = entries.summary(&handle.name) {
            self.0.listing.send_if_modified(|listing| {
                listing.insert(handle.name.clone(), summary.clone()) != Some(summary)
            });
        }
        answer
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Provider for Bucket {
    fn bundle<'a>(&'a self, entry: Option<&'a str>) -> BoxFuture<'a, Answer> {
        self.get(entry).boxed()
    }

    fn listing(&self) -> watch::Receiver<Listing> {
        self.0.listing.subscribe()
    }

    fn condition(&self) -> Condition {
        self.entries().condition.clone()
    }
}
