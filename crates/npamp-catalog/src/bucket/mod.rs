//! A catalog on object storage.

mod cache;
mod objects;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_cc_doc::{Bundle, Role};
use npamp_crypto::Digest;
use npamp_store::{Error, Loader, Trees, layout};
use npamp_wire::Printable;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::sync::{OwnedMutexGuard, Semaphore, watch};

use self::cache::{Cache, Cached};
use self::objects::{Objects, Prefix, Tree};
use crate::expiry::Expiry;
use crate::provider::{Listing, Provider, Summary, select};

/// A prefix that holds one document's folder, or a folder for each entry. Clones share the cache.
///
/// An entry loads on its first request. While the store is down, or holds half an upload, the
/// cached snapshot stays in service. Give the store short timeouts and few retries: a request for
/// any other entry waits for them.
#[derive(Clone)]
pub struct Bucket(Arc<Inner>);

struct Inner {
    prefix: Prefix,
    loader: Loader,
    entries: Mutex<BTreeMap<Option<String>, Arc<Entry>>>,
    cache: Mutex<Cache>,
    /// Those of the entries that have been loaded.
    expiries: Mutex<BTreeMap<Option<String>, Expiry>>,
    listing: watch::Sender<Listing>,
    /// Bounds the memory of loads in progress.
    loads: Arc<Semaphore>,
}

struct Entry {
    version: String,
    /// Held during a load, so that requests share one. It keeps a failure for a while.
    failure: Arc<tokio::sync::Mutex<Failure>>,
}

type Failure = Option<(Instant, npamp_cc_doc::Error)>;

impl Bucket {
    /// A bucket with no entries until the first [`refresh`](Self::refresh).
    pub fn new(
        store: Arc<dyn ObjectStore>,
        prefix: Path,
        mut loader: Loader,
        cache_size: u64,
    ) -> Self {
        loader.trees = Trees::Ignored;
        Self(Arc::new(Inner {
            prefix: Prefix { store, path: prefix },
            loader,
            entries: Mutex::default(),
            cache: Mutex::new(Cache::new(cache_size)),
            expiries: Mutex::default(),
            listing: watch::Sender::default(),
            loads: Arc::new(Semaphore::new(8)),
        }))
    }

    /// Lists the prefix, and returns how many entries it has. A failure changes nothing.
    pub async fn refresh(&self) -> Result<usize, Error> {
        let versions = versions(&self.0.prefix.list().await?, &self.0.loader.mapping.file_names());
        let listing: Listing = versions
            .iter()
            .map(|(name, version)| (name.clone(), Summary::new(version.clone())))
            .collect();
        let mut entries = lock(&self.0.entries);
        let current = |(name, version)| {
            let same = entries.get(&name).filter(|entry| entry.version == version).cloned();
            (name, same.unwrap_or_else(|| Arc::new(Entry { version, failure: Default::default() })))
        };
        *entries = versions.into_iter().map(current).collect();
        self.0.listing.send_if_modified(|old| std::mem::replace(old, listing) != *old);
        let now = SystemTime::now();
        let mut expiries = lock(&self.0.expiries);
        expiries.retain(|name, _| entries.contains_key(name));
        expiries.iter_mut().for_each(|(name, expiry)| expiry.announce(name.as_deref(), now));
        Ok(entries.len())
    }

    /// Makes the prefix hold `bundle`. The release goes last: until then, servers can tell that
    /// the folder is not whole.
    pub async fn upload(&self, bundle: &Bundle) -> Result<(), Error> {
        let prefix = &self.0.prefix;
        let mapping = &*self.0.loader.mapping;
        let mut documents = bundle.clone();
        if documents.tree.take().is_some() {
            tracing::warn!(
                "a bucket holds no referenced files, so its consumers cannot check them"
            );
        }
        let files = layout::bundle_files(mapping, &documents)?;
        let main = &layout::document_path(mapping, &Role::Main, &bundle.main)?[..];
        let release = layout::release_name(main);
        let put = async |path: &str| {
            let stored = prefix.store.put(&prefix.join(path)?, files[path].clone().into()).await;
            stored.map(drop).map_err(prefix.failed("upload", path))
        };
        // An entry is listed once it has a main document, so everything else comes before that.
        for path in files.keys().filter(|path| ![main, &release].contains(&&path[..])) {
            put(path).await?;
        }
        put(main).await?;
        for (path, meta) in prefix.list().await? {
            if layout::is_stored(mapping, &path) && !files.contains_key(&path) {
                prefix
                    .store
                    .delete(&meta.location)
                    .await
                    .map_err(prefix.failed("delete", &path))?;
            }
        }
        if files.contains_key(&release) { put(&release).await } else { Ok(()) }
    }

    async fn get(&self, entry: Option<&str>) -> Result<Arc<Bundle>, npamp_cc_doc::Error> {
        let (name, entry) = select(&lock(&self.0.entries), entry)
            .map(|(name, entry)| (name.clone(), entry.clone()))?;
        let mut failure = entry.failure.clone().lock_owned().await;
        let cached = lock(&self.0.cache).get(&name);
        let previous = match cached {
            Some(Cached { version, bundle }) if version == entry.version => return Ok(bundle),
            cached => cached.map(|cached| cached.bundle),
        };
        failure.take_if(|(at, _)| at.elapsed() >= RETRY_AFTER);
        if let Some((_, error)) = &*failure {
            return previous.ok_or_else(|| error.clone());
        }
        // A request may be cancelled, but a load's thread cannot. So a load that has begun is a
        // task of its own, which keeps its permit and the entry's lock, and fills the cache.
        let permit = self.0.loads.clone().acquire_owned().await;
        let bucket = self.clone();
        let loading = tokio::spawn(async move {
            let _permit = permit;
            bucket.load_into_cache(name, entry.version.clone(), previous, failure).await
        });
        loading.await.unwrap_or_else(|_| Err(npamp_cc_doc::Error::not_delivered("the load failed")))
    }

    async fn load_into_cache(
        &self,
        name: Option<String>,
        version: String,
        previous: Option<Arc<Bundle>>,
        mut failure: OwnedMutexGuard<Failure>,
    ) -> Result<Arc<Bundle>, npamp_cc_doc::Error> {
        match self.load(&name, previous.clone()).await {
            Ok(bundle) => {
                let cached = Cached { version, bundle: bundle.clone() };
                lock(&self.0.cache).insert(name, cached);
                Ok(bundle)
            }
            Err(error) => {
                let outcome = if previous.is_some() {
                    "the previous version stays in service"
                } else {
                    "not served"
                };
                tracing::warn!(
                    entry = name.as_deref().map(Printable).map(tracing::field::display),
                    "{outcome}: {error}"
                );
                *failure = Some((Instant::now(), error.for_peer()));
                previous.ok_or_else(|| error.for_peer())
            }
        }
    }

    async fn load(
        &self,
        name: &Option<String>,
        previous: Option<Arc<Bundle>>,
    ) -> Result<Arc<Bundle>, Error> {
        let prefix = Prefix {
            path: self.0.prefix.join(name.as_deref().unwrap_or(""))?,
            ..self.0.prefix.clone()
        };
        let mut tree = Tree {
            objects: prefix.list().await?,
            prefix,
            runtime: tokio::runtime::Handle::current(),
        };
        let inner = self.0.clone();
        let loaded = tokio::task::spawn_blocking(move || {
            let loaded = inner.loader.load(&mut tree, None)?;
            if let Some(previous) = previous { loaded.replacing(&previous) } else { loaded.fresh() }
        });
        let loaded =
            loaded.await.map_err(|error| self.0.prefix.failed("read", "")(error.into()))??;
        loaded.warnings.iter().for_each(|warning| tracing::warn!("{}", Printable(warning)));
        lock(&self.0.expiries).insert(name.clone(), Expiry::of(&loaded));
        Ok(Arc::new(loaded.bundle))
    }
}

impl Provider for Bucket {
    fn bundle<'a>(
        &'a self,
        entry: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Arc<Bundle>, npamp_cc_doc::Error>> {
        self.get(entry).boxed()
    }

    fn listing(&self) -> watch::Receiver<Listing> {
        self.0.listing.subscribe()
    }
}

/// For each folder that has a main document, a hash of its objects' names, tags and times.
fn versions(objects: &Objects, mains: &[&str]) -> BTreeMap<Option<String>, String> {
    let is_main = |file: &str| mains.iter().any(|main| file.eq_ignore_ascii_case(main));
    let is_single = objects.keys().any(|path| is_main(path));
    let mut folders = BTreeMap::<_, (bool, String)>::new();
    for (path, meta) in objects {
        let (folder, file) = match path.split_once('/') {
            Some((folder, file)) if !is_single => (Some(folder.to_owned()), file),
            _ => (None, &path[..]),
        };
        let (has_main, stamps) = folders.entry(folder).or_default();
        *has_main |= is_main(file);
        *stamps += &format!("{file:?} {:?} {} {}\n", meta.e_tag, meta.size, meta.last_modified);
    }
    folders.retain(|_, (has_main, _)| *has_main);
    folders
        .into_iter()
        .map(|(name, (_, stamps))| (name, Digest::sha256(stamps.as_bytes()).hex()[..32].into()))
        .collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

const RETRY_AFTER: Duration = Duration::from_secs(2);
