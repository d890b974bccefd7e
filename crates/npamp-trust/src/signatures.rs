//! Which keys have signed a release or a document. Whom they sign for plays no part here.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;

use npamp_crypto::{PeerHandle, PublicKey};

use crate::checks::Checks;
use crate::evidence::{Carried, Evidence};
use crate::{KeyFailure, Release, Signed};

/// What a search for each key's signature found.
pub(crate) struct Signatures(BTreeMap<PeerHandle, Search>);

/// The index of the proof that holds a key's valid signature, or why there is none.
type Search = Result<usize, KeyFailure>;

impl Signatures {
    /// Looks for each key's signature in the release's envelope.
    pub(crate) fn over_release(
        release: &Carried<Arc<Signed<Release>>>,
        keys: &[&PublicKey],
        checks: &mut Checks,
    ) -> Self {
        Self(keys.iter().map(|key| (key.handle(), search_release(release, key, checks))).collect())
    }

    /// Looks for each key's raw signature. A large document gets a thread for each key.
    pub(crate) fn over_document(evidence: &Evidence<'_>, keys: &[&PublicKey]) -> Self {
        let mut found = search_on_threads(evidence, keys);
        for key in keys {
            found.entry(key.handle()).or_insert_with(|| search_document(evidence, key));
        }
        Self(found)
    }

    /// Adds the valid signatures of `others`, for the keys that have none here.
    pub(crate) fn supplement(&mut self, others: &Self) {
        for (key, other) in &others.0 {
            let has_own = matches!(self.0.get(key), Some(Ok(_)));
            if other.is_ok() && !has_own {
                self.0.insert(*key, other.clone());
            }
        }
    }

    /// The index of the proof that holds `key`'s valid signature.
    pub(crate) fn by(&self, key: &PublicKey) -> Result<usize, KeyFailure> {
        match self.0.get(&key.handle()) {
            Some(search) => search.clone(),
            None => Err(KeyFailure::NoSignature(key.alg())),
        }
    }
}

fn search_release(
    release: &Carried<Arc<Signed<Release>>>,
    key: &PublicKey,
    checks: &mut Checks,
) -> Search {
    if release.content.signatures_like(key).next().is_none() {
        return Err(KeyFailure::NoSignature(key.alg()));
    }
    if !checks.signed_release(&release.content, key) {
        return Err(KeyFailure::BadSignature(key.alg()));
    }
    Ok(release.index)
}

fn search_document(evidence: &Evidence<'_>, key: &PublicKey) -> Search {
    let document = evidence.set.octets();
    // Each attempt hashes the whole document, and a stranger chooses how many there are.
    let limit = (HASH_BUDGET / document.len().max(1)).max(MIN_ATTEMPTS);

    let mut failure = KeyFailure::NoSignature(key.alg());
    let alike = evidence.signatures.iter().filter(|signature| signature.content.alg == key.alg());
    for (attempt, signature) in alike.enumerate() {
        if attempt == limit {
            return Err(KeyFailure::TooManySignatures(limit));
        }
        if key.verify(document, signature.content.octets) {
            return Ok(signature.index);
        }
        failure = KeyFailure::BadSignature(key.alg());
    }
    Err(failure)
}

/// The searches that were worth a thread and got one. The caller makes the rest.
fn search_on_threads(evidence: &Evidence<'_>, keys: &[&PublicKey]) -> BTreeMap<PeerHandle, Search> {
    let mut found = BTreeMap::new();
    if keys.len() == 1 || evidence.set.octets().len() < PARALLEL_LEN {
        return found;
    }
    thread::scope(|scope| {
        let mut threads = BTreeMap::new();
        for key in keys {
            let search = || search_document(evidence, key);
            if let Ok(thread) = thread::Builder::new().spawn_scoped(scope, search) {
                threads.insert(key.handle(), thread);
            }
        }
        for (key, thread) in threads {
            if let Ok(search) = thread.join() {
                found.insert(key, search);
            }
        }
    });
    found
}

const PARALLEL_LEN: usize = 256 << 10;
const HASH_BUDGET: usize = 512 << 20;
const MIN_ATTEMPTS: usize = 8;
