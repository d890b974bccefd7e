//! The responses that had an ETag, so that a host can answer "unchanged".

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use npamp_crypto::Digest;
use url::Url;

/// Those of the last round of requests, and of this one.
#[derive(Debug, Default)]
pub struct Cache(Mutex<Rounds>);

/// One response.
#[derive(Clone, Debug)]
pub struct Tagged {
    /// The SHA-256 of its URL in hexadecimal, since a query may be a token.
    pub key: String,
    /// Its `ETag`.
    pub etag: String,
    /// What it held.
    pub body: Bytes,
}

#[derive(Debug, Default)]
struct Rounds {
    previous: HashMap<String, Tagged>,
    current: HashMap<String, Tagged>,
}

impl Cache {
    /// With the responses of an earlier run.
    pub fn of(earlier: impl IntoIterator<Item = Tagged>) -> Self {
        let previous = earlier.into_iter().map(|it| (it.key.clone(), it)).collect();
        Self(Mutex::new(Rounds { previous, current: HashMap::new() }))
    }

    /// The responses that hosts have given or confirmed in this round.
    pub fn current(&self) -> Vec<Tagged> {
        self.rounds().current.values().cloned().collect()
    }

    /// Forgets the responses that the last round did not use.
    pub(crate) fn start_round(&self) {
        let mut rounds = self.rounds();
        rounds.previous = std::mem::take(&mut rounds.current);
    }

    pub(crate) fn previous(&self, url: &Url) -> Option<Tagged> {
        self.rounds().previous.get(&key_of(url)).cloned()
    }

    pub(crate) fn insert(&self, url: &Url, etag: String, body: Bytes) {
        let key = key_of(url);
        self.rounds().current.insert(key.clone(), Tagged { key, etag, body });
    }

    fn rounds(&self) -> MutexGuard<'_, Rounds> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key_of(url: &Url) -> String {
    Digest::sha256(url.as_str().as_bytes()).hex()
}
