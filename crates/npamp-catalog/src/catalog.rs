use std::collections::BTreeMap;
use std::future::ready;
use std::sync::{Arc, PoisonError, RwLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_cc_doc::{Bundle, Error};
use tokio::sync::watch;

use crate::Condition;
use crate::provider::{Listing, Provider, Summary, select};

/// Documents in memory. Clones share them, and a transfer in progress keeps its snapshot.
#[derive(Clone, Default)]
pub struct Catalog {
    entries: Arc<RwLock<Entries>>,
    listing: watch::Sender<Listing>,
    condition: Condition,
}

type Entries = BTreeMap<Option<String>, Result<Arc<Bundle>, Error>>;

impl Catalog {
    /// A server of one document.
    pub fn single(bundle: Bundle) -> Self {
        let catalog = Self::default();
        catalog.insert(None, Ok(bundle));
        catalog
    }

    /// Sets an entry, or the error that requests for it get. Subscribers hear of a change.
    pub fn insert(&self, entry: Option<String>, bundle: Result<Bundle, Error>) {
        let summary = bundle.as_ref().ok().map(Summary::of);
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        entries.insert(entry.clone(), bundle.map(Arc::new));
        self.listing.send_if_modified(|listing| match summary {
            Some(summary) => listing.insert(entry, summary.clone()) != Some(summary),
            None => listing.remove(&entry).is_some(),
        });
    }

    /// Withdraws an entry.
    pub fn remove(&self, entry: &Option<String>) {
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        entries.remove(entry);
        self.condition.set_expiry(entry, None);
        self.listing.send_if_modified(|listing| listing.remove(entry).is_some());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// The snapshot that a request for `entry` gets.
    pub fn get(&self, entry: Option<&str>) -> Result<Arc<Bundle>, Error> {
        select(&self.entries.read().unwrap_or_else(PoisonError::into_inner), entry)?.1.clone()
    }
}

impl Provider for Catalog {
    fn bundle<'a>(&'a self, entry: Option<&'a str>) -> BoxFuture<'a, Result<Arc<Bundle>, Error>> {
        ready(self.get(entry)).boxed()
    }

    fn listing(&self) -> watch::Receiver<Listing> {
        self.listing.subscribe()
    }

    fn condition(&self) -> Condition {
        self.condition.clone()
    }
}
