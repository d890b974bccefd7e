//! Where a server's documents come from, and the simplest such place.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::{Arc, PoisonError, RwLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_cc_doc::{Bundle, Error};
use npamp_crypto::Digest;
use npamp_trust::Release;
use tokio::sync::watch;

use crate::Condition;

/// A source of documents. The entry `None` is the only one of a server without a catalog.
pub trait Provider: Send + Sync + 'static {
    /// A snapshot of an entry, or the error that the peer gets.
    ///
    /// The future is dropped when the peer cancels its pull or leaves.
    fn bundle<'a>(&'a self, entry: Option<&'a str>) -> BoxFuture<'a, Result<Arc<Bundle>, Error>>;

    /// The entries to advertise, as they change.
    fn listing(&self) -> watch::Receiver<Listing>;

    /// What it knows of its entries' expiry and of failed loads. By default nothing.
    fn condition(&self) -> Condition {
        Condition::default()
    }
}

/// The entries that can be served.
pub type Listing = BTreeMap<Option<String>, Summary>;

/// What Discovery says of an entry. It is a claim, and nothing verifies it.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Text that changes whenever a document or proof does.
    pub version: String,
    /// A few words for people.
    pub description: Option<String>,
}

impl Summary {
    /// A summary without a description.
    pub fn new(version: String) -> Self {
        Self { version, description: None }
    }

    pub(crate) fn of(bundle: &Bundle) -> Self {
        let digests = bundle.sets().flat_map(|(_, set)| {
            let proofs = set.proofs().iter().map(|proof| Digest::sha256(&proof.octets));
            [Digest::sha256(set.doc_id()), set.digest().clone()].into_iter().chain(proofs)
        });
        let listing = bundle.tree.as_ref().map(|tree| Digest::sha256(tree.listing()));
        let digests: Vec<_> =
            digests.chain(listing).flat_map(|digest| digest.octets().to_vec()).collect();
        let release = Release::carried_by(&bundle.main).ok().flatten();
        let description = release.map(|signed| {
            format!(
                "release {} serial {}",
                signed.unverified().name(),
                signed.unverified().serial()
            )
        });
        Self { version: Digest::sha256(&digests).hex()[..32].into(), description }
    }
}

/// The entry that a request names. A bare request gets the only one.
pub(crate) fn select<'a, T>(
    entries: &'a BTreeMap<Option<String>, T>,
    entry: Option<&str>,
) -> Result<(&'a Option<String>, &'a T), Error> {
    let only = || entries.first_key_value().filter(|_| entry.is_none() && entries.len() == 1);
    entries.get_key_value(&entry.map(str::to_owned)).or_else(only).ok_or_else(|| {
        Error::not_delivered(match entry {
            Some(entry) => format!("there is no entry {entry:?} here"),
            None => format!(
                "this is a catalog of {} entries; add one's name to the locator's path",
                entries.len()
            ),
        })
    })
}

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
