//! A set's proofs, sorted by kind. No signature has been checked yet.

use std::collections::BTreeMap;
use std::sync::Arc;

use npamp_cc_doc::{DocumentSet, Proof, Role};
use npamp_crypto::{Digest, DigestAlg, KeyAlg, PeerHandle, ProofScheme, PublicKey, Registry};

use crate::checks::Checks;
use crate::{Context, FormatError, KeyBinding, Refusal, Release, Signed, Statement};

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
        self.copies_of_key(handle).next().map(|key| key.content)
    }

    /// That key as a proof of its own, and in each envelope with a signature that claims to be its.
    pub(crate) fn copies_of_key(
        &self,
        handle: PeerHandle,
    ) -> impl Iterator<Item = Carried<&PublicKey>> {
        let alone = self.keys.iter().filter(move |key| key.content.handle() == handle);
        let alone = alone.map(|key| Carried { index: key.index, content: &key.content });
        let in_release = self.readable_release().and_then(|release| claimed_key(release, handle));
        let in_bindings =
            self.bindings.iter().filter_map(move |binding| claimed_key(binding, handle));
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

fn claimed_key(
    envelope: &Carried<Arc<Signed<impl Statement>>>,
    handle: PeerHandle,
) -> Option<Carried<&PublicKey>> {
    let content = envelope.content.claimed_key(handle)?;
    Some(Carried { index: envelope.index, content })
}

fn keyless_verdict(holds: bool, index: usize, proof: &Proof) -> Result<Verdict, Refusal> {
    if !holds {
        return Err(Refusal::InvalidProof { index, alg: proof.alg });
    }
    Ok(Verdict::Valid)
}

/// One set, in the role that it was asked for.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub(crate) evidence: &'a Evidence<'a>,
    pub(crate) role: &'a Role,
    pub(crate) context: &'a Context<'a>,
    /// The name of the release that it must be of, if a signature over the document will not do.
    pub(crate) release: Option<&'a str>,
}

impl Claim<'_> {
    /// Whether the set's own release lists it in its role.
    pub(crate) fn is_listed(&self) -> bool {
        let Some(carried) = self.evidence.readable_release() else { return false };
        let release = carried.content.unverified();
        release.check_set(self.context.mapping, self.role, self.evidence.set).is_ok()
    }

    /// Refuses the set if its own release has expired.
    pub(crate) fn check_not_expired(&self) -> Result<(), Refusal> {
        let Some(carried) = self.evidence.readable_release() else { return Ok(()) };
        carried.content.unverified().check_time(self.context.now)
    }

    /// Checks all of a release but its signatures: its name, that it lists the document, and its time.
    pub(crate) fn check_applies(&self, release: &Release) -> Result<(), Refusal> {
        if let Some(expected) = self.release
            && expected != release.name()
        {
            return Err(Refusal::WrongName {
                expected: expected.into(),
                found: release.name().into(),
            });
        }
        release.check_set(self.context.mapping, self.role, self.evidence.set)?;
        release.check_time(self.context.now)
    }
}
