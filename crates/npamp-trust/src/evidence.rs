//! A set's proofs, sorted by kind. No signature has been checked yet.

use std::collections::BTreeMap;
use std::sync::Arc;

use npamp_cc_doc::{DocumentSet, Proof};
use npamp_crypto::{Digest, DigestAlg, KeyAlg, PeerHandle, ProofScheme, PublicKey, Registry};

use crate::checks::Checks;
use crate::{FormatError, KeyBinding, Refusal, Release, Signed, Statement};

pub(crate) struct Evidence<'a> {
    pub(crate) set: &'a DocumentSet,
    pub(crate) signatures: Vec<Carried<RawSignature<'a>>>,
    pub(crate) keys: Vec<Carried<PublicKey>>,
    pub(crate) bindings: Vec<CarriedBinding>,
    pub(crate) release: CarriedRelease,
    /// One for each proof. Only those that need no key can be valid so far.
    pub(crate) verdicts: Vec<Verdict>,
}

/// What became of one proof.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// It was checked, and holds.
    Valid,
    /// Its kind is known, but the policy did not rely on it. It may be anyone's, or false.
    Unchecked,
    /// No verifier is registered for its kind: ProofUnsupported.
    Unsupported,
}

/// What one proof holds.
pub(crate) struct Carried<T> {
    /// The `proof_index`.
    pub(crate) index: usize,
    pub(crate) content: T,
}

pub(crate) struct RawSignature<'a> {
    pub(crate) alg: KeyAlg,
    pub(crate) octets: &'a [u8],
}

pub(crate) type CarriedBinding = Carried<Arc<Signed<KeyBinding>>>;

pub(crate) enum CarriedRelease {
    Absent,
    /// It is malformed, or there are several.
    Unreadable(FormatError),
    Readable(Carried<Arc<Signed<Release>>>),
}

impl<'a> Evidence<'a> {
    /// Also checks the proofs that need no key. One of those that fails refuses the set.
    pub(crate) fn gather(
        set: &'a DocumentSet,
        registry: &Registry,
        checks: &mut Checks,
    ) -> Result<Self, Refusal> {
        let mut evidence = Self {
            set,
            signatures: Vec::new(),
            keys: Vec::new(),
            bindings: Vec::new(),
            release: CarriedRelease::Absent,
            verdicts: Vec::new(),
        };
        // Each algorithm runs once, however many proofs name it.
        let mut digests: BTreeMap<DigestAlg, Option<Digest>> = BTreeMap::new();

        for (index, proof) in set.proofs().iter().enumerate() {
            let verdict = match registry.proof_scheme(proof.alg, &proof.octets) {
                None => Verdict::Unsupported,
                Some(ProofScheme::Custom(verifier)) => {
                    let holds = verifier.verify(set.octets(), &proof.octets);
                    keyless_verdict(holds, index, proof)?
                }
                Some(ProofScheme::ContentDigest(alg, asserted)) => {
                    let digest =
                        digests.entry(alg).or_insert_with(|| registry.digest(alg, set.octets()));
                    let holds = digest.as_ref().is_some_and(|digest| digest.matches(&asserted));
                    keyless_verdict(holds, index, proof)?
                }
                Some(scheme) => {
                    evidence.keep(index, &scheme, proof, checks);
                    Verdict::Unchecked
                }
            };
            evidence.verdicts.push(verdict);
        }
        Ok(evidence)
    }

    /// The key with this handle, wherever the set carries it. The handle itself proves it.
    pub(crate) fn key(&self, handle: PeerHandle) -> Option<&PublicKey> {
        self.carried_keys().map(|key| key.content).find(|key| key.handle() == handle)
    }

    /// Every key that is a proof of its own, or that a signature in an envelope claims to be from.
    pub(crate) fn carried_keys(&self) -> impl Iterator<Item = Carried<&PublicKey>> {
        let alone = self.keys.iter().map(|key| Carried { index: key.index, content: &key.content });
        let in_release = self
            .readable_release()
            .into_iter()
            .flat_map(|release| claimed_keys(release.index, &release.content));
        let in_bindings =
            self.bindings.iter().flat_map(|binding| claimed_keys(binding.index, &binding.content));
        alone.chain(in_release).chain(in_bindings)
    }

    /// The index of the proof that is just the key with this handle.
    pub(crate) fn key_proof(&self, handle: PeerHandle) -> Option<usize> {
        let key = self.keys.iter().find(|key| key.content.handle() == handle)?;
        Some(key.index)
    }

    /// Whether the set has a raw signature of `key`'s algorithm.
    pub(crate) fn has_raw_signature_like(&self, key: &PublicKey) -> bool {
        self.signatures.iter().any(|signature| signature.content.alg == key.alg())
    }

    /// Whether the release has a signature of `key`'s algorithm.
    pub(crate) fn has_release_signature_like(&self, key: &PublicKey) -> bool {
        let Some(release) = self.readable_release() else { return false };
        release.content.signatures_like(key).next().is_some()
    }

    pub(crate) fn readable_release(&self) -> Option<&Carried<Arc<Signed<Release>>>> {
        match &self.release {
            CarriedRelease::Readable(release) => Some(release),
            CarriedRelease::Absent | CarriedRelease::Unreadable(_) => None,
        }
    }

    /// An unreadable key or binding vouches for nothing, like an absent one.
    fn keep(
        &mut self,
        index: usize,
        scheme: &ProofScheme<'_>,
        proof: &'a Proof,
        checks: &mut Checks,
    ) {
        match scheme {
            ProofScheme::Signature(alg) => {
                let content = RawSignature { alg: *alg, octets: &proof.octets };
                self.signatures.push(Carried { index, content });
            }
            ProofScheme::PublicKey => {
                if let Ok(content) = PublicKey::from_der(&proof.octets) {
                    self.keys.push(Carried { index, content });
                }
            }
            ProofScheme::KeyBinding => {
                if let Some(content) = checks.parse_binding(&proof.octets) {
                    self.bindings.push(Carried { index, content });
                }
            }
            ProofScheme::Release => self.release = self.read_release(index, proof, checks),
            _ => {}
        }
    }

    fn read_release(&self, index: usize, proof: &Proof, checks: &mut Checks) -> CarriedRelease {
        if !matches!(self.release, CarriedRelease::Absent) {
            return CarriedRelease::Unreadable(FormatError::Several);
        }
        match checks.parse_release(&proof.octets) {
            Ok(content) => CarriedRelease::Readable(Carried { index, content }),
            Err(error) => CarriedRelease::Unreadable(error),
        }
    }
}

fn claimed_keys(
    index: usize,
    envelope: &Signed<impl Statement>,
) -> impl Iterator<Item = Carried<&PublicKey>> {
    envelope.claimed_keys().map(move |content| Carried { index, content })
}

fn keyless_verdict(holds: bool, index: usize, proof: &Proof) -> Result<Verdict, Refusal> {
    if !holds {
        return Err(Refusal::InvalidProof { index, alg: proof.alg });
    }
    Ok(Verdict::Valid)
}
