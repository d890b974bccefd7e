//! A set's proofs, sorted by kind.

use npamp_cc_doc::DocumentSet;
use npamp_crypto::{KeyAlg, PeerHandle, ProofScheme, PublicKey, Registry};

use crate::{FormatError, KeyBinding, KeyFailure, Refusal, Release, Signed, Verdict};

/// Each item comes with its `proof_index`.
pub(crate) struct Evidence<'a> {
    document: &'a [u8],
    signatures: Vec<(usize, KeyAlg, &'a [u8])>,
    keys: Vec<(usize, PublicKey)>,
    pub(crate) bindings: Vec<(usize, Signed<KeyBinding>)>,
    pub(crate) release: Option<(usize, Result<Signed<Release>, FormatError>)>,
    pub(crate) verdicts: Vec<Verdict>,
}

impl<'a> Evidence<'a> {
    /// Also checks the proofs that need no key. One of those that fails refuses the set.
    pub(crate) fn gather(set: &'a DocumentSet, registry: &Registry) -> Result<Self, Refusal> {
        let document = &set.octets()[..];
        let mut evidence = Self {
            document,
            signatures: vec![],
            keys: vec![],
            bindings: vec![],
            release: None,
            verdicts: vec![],
        };
        // Each algorithm runs once, however many proofs name it.
        let mut digests = std::collections::BTreeMap::new();
        for (index, proof) in set.proofs().iter().enumerate() {
            let checked = |holds| {
                if holds {
                    Ok(Verdict::Valid)
                } else {
                    Err(Refusal::InvalidProof { index, alg: proof.alg })
                }
            };
            let verdict = match registry.proof_scheme(proof.alg, &proof.octets) {
                None => Verdict::Unsupported,
                Some(ProofScheme::Custom(verifier)) => {
                    checked(verifier.verify(document, &proof.octets))?
                }
                Some(ProofScheme::ContentDigest(alg, value)) => {
                    let digest =
                        digests.entry(alg).or_insert_with(|| registry.digest(alg, document));
                    checked(digest.as_ref().is_some_and(|digest| digest.matches(&value)))?
                }
                Some(scheme) => {
                    evidence.keep(index, &scheme, &proof.octets);
                    Verdict::Unchecked
                }
            };
            evidence.verdicts.push(verdict);
        }
        Ok(evidence)
    }

    /// An unreadable key or binding vouches for nothing, like an absent one.
    fn keep(&mut self, index: usize, scheme: &ProofScheme<'_>, proof: &'a [u8]) {
        match scheme {
            ProofScheme::Signature(alg) => self.signatures.push((index, *alg, proof)),
            ProofScheme::PublicKey => {
                self.keys.extend(PublicKey::from_der(proof).ok().map(|key| (index, key)))
            }
            ProofScheme::KeyBinding => {
                self.bindings.extend(Signed::from_json(proof).ok().map(|binding| (index, binding)))
            }
            ProofScheme::Release if self.release.is_some() => {
                self.release = Some((index, Err(FormatError::Several)))
            }
            ProofScheme::Release => self.release = Some((index, Signed::from_json(proof))),
            _ => {}
        }
    }

    /// The key with this handle, wherever the set carries it. The handle itself proves it.
    pub(crate) fn key(&self, handle: PeerHandle) -> Option<&PublicKey> {
        let release = self
            .release
            .iter()
            .filter_map(|(_, release)| release.as_ref().ok())
            .flat_map(Signed::claimed_keys);
        let bindings = self.bindings.iter().flat_map(|(_, binding)| binding.claimed_keys());
        self.keys
            .iter()
            .map(|(_, key)| key)
            .chain(release)
            .chain(bindings)
            .find(|key| key.handle() == handle)
    }

    pub(crate) fn key_proof(&self, handle: PeerHandle) -> Option<usize> {
        self.keys.iter().find(|(_, key)| key.handle() == handle).map(|(index, _)| *index)
    }

    /// For each key, the index of its raw signature. A large document gets a thread for each.
    pub(crate) fn raw_signatures(&self, keys: &[&PublicKey]) -> Vec<Result<usize, KeyFailure>> {
        std::thread::scope(|scope| {
            let spawn = |(position, &key): (usize, &&'_ PublicKey)| {
                let parallel = position > 0 && self.document.len() >= PARALLEL_LEN;
                let key = key.clone();
                parallel
                    .then(|| {
                        std::thread::Builder::new()
                            .spawn_scoped(scope, move || self.raw_signature(&key))
                            .ok()
                    })
                    .flatten()
            };
            let threads: Vec<_> = keys.iter().enumerate().map(spawn).collect();
            let results = keys.iter().zip(threads).map(|(key, thread)| {
                thread
                    .and_then(|thread| thread.join().ok())
                    .unwrap_or_else(|| self.raw_signature(key))
            });
            results.collect()
        })
    }

    fn raw_signature(&self, key: &PublicKey) -> Result<usize, KeyFailure> {
        // Each attempt hashes the whole document, and a stranger chooses how many there are.
        let limit = (HASH_BUDGET / self.document.len().max(1)).max(8);
        let mut failure = KeyFailure::NoSignature(key.alg());
        for (attempt, (index, _, signature)) in
            self.signatures.iter().filter(|(_, alg, _)| *alg == key.alg()).enumerate()
        {
            if attempt == limit {
                return Err(KeyFailure::TooManySignatures(limit));
            }
            if key.verify(self.document, signature) {
                return Ok(*index);
            }
            failure = KeyFailure::BadSignature(key.alg());
        }
        Err(failure)
    }
}

const PARALLEL_LEN: usize = 256 << 10;
const HASH_BUDGET: usize = 512 << 20;
