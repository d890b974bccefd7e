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

impl Tagged {
    /// Whether its ETag is long enough to be a digest. nginx and Apache give a file's time and size
    /// instead, which a change can leave as they were.
    pub fn names_content(&self) -> bool {
        let is_separator = |it: char| !it.is_ascii_alphanumeric() && !"+/_".contains(it);
        self.etag.split(is_separator).any(|run| run.len() >= SHORTEST_DIGEST)
    }
}

#[derive(Debug, Default)]
struct Rounds {
    count: u64,
    previous: HashMap<String, Tagged>,
    current: HashMap<String, Tagged>,
}

impl Cache {
    /// With the responses of an earlier run.
    pub fn of(earlier: impl IntoIterator<Item = Tagged>) -> Self {
        let previous = earlier.into_iter().map(|it| (it.key.clone(), it)).collect();
        Self(Mutex::new(Rounds { previous, ..Rounds::default() }))
    }

    /// The responses that hosts have given or confirmed in this round.
    pub fn current(&self) -> Vec<Tagged> {
        self.rounds().current.values().cloned().collect()
    }

    /// Forgets the responses that the last round did not use.
    pub(crate) fn start_round(&self) {
        let mut rounds = self.rounds();
        rounds.previous = std::mem::take(&mut rounds.current);
        rounds.count += 1;
        if rounds.count.is_multiple_of(ROUNDS_ON_TRUST) {
            rounds.previous.retain(|_, response| response.names_content());
        }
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

/// 128 bits in base64.
const SHORTEST_DIGEST: usize = 22;
/// For how many rounds of a watch any other ETag is believed.
const ROUNDS_ON_TRUST: u64 = 20;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watch_does_not_believe_a_time_and_size_for_ever() {
        let url = "https://example.com/index.json".parse().unwrap();
        for (etag, is_digest) in [
            (r#""67a1b2c3-3c4d""#, false),
            (r#"W/"2a0f3-3c4d-5f2c1b0a9d8e7-gzip""#, false),
            (r#""9e107d9d372bb6826bd81d3542a419d6-2""#, true),
            (r#"W/"3c4d-Ck1VqNd45QIvq3AZd8XYQLvEhtA""#, true),
        ] {
            let cache = Cache::default();
            let is_kept = |_: &u64| {
                cache.insert(&url, etag.into(), Bytes::new());
                cache.start_round();
                cache.previous(&url).is_some()
            };
            let believed = (0..100).take_while(is_kept).count();
            assert_eq!(believed, if is_digest { 100 } else { 19 }, "{etag}");
        }
    }
}
