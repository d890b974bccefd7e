//! Counts the trusted keys that stand behind a signature.
//!
//! One signing key counts for one trusted key only, or a single stolen key could meet any threshold.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use npamp_crypto::PeerHandle;

use crate::anchor::{Anchor, Authority, Candidate, Over};
use crate::checks::MAX_FAILED_ON_BINDINGS;
use crate::signatures::Signatures;
use crate::{KeyFailure, Refusal, Signer};

/// The outcome of counting signatures.
#[derive(Default)]
pub(crate) struct Tally {
    /// One for each trusted key that vouches.
    pub(crate) signers: Vec<Signer>,
    /// The indices of the proofs that `signers` rest on.
    pub(crate) relied_on: BTreeSet<usize>,
    /// The indices of the proofs that were checked and hold, for the keys that vouch.
    pub(crate) valid_proofs: Vec<usize>,
    failures: Vec<(PeerHandle, KeyFailure)>,
}

/// A key that has signed and may sign for a trusted key, with the proofs of both.
struct Witness {
    signer: Signer,
    signature_proof: usize,
    /// The binding, or the trusted key's own proof if the set has one.
    authority_proof: Option<usize>,
}

#[derive(Eq, Ord, PartialEq, PartialOrd)]
enum Lasts {
    Until(SystemTime),
    Forever,
}

/// Gives as many trusted keys as possible a signing key of their own (a bipartite matching).
struct Assignment<'a> {
    witnesses: &'a [Witness],
    /// By signing key.
    chosen: BTreeMap<PeerHandle, &'a Witness>,
}

impl Tally {
    pub(crate) fn count(anchors: &[Anchor<'_>], signatures: &Signatures, over: Over<'_>) -> Self {
        let mut witnesses = Vec::new();
        for anchor in anchors {
            for candidate in &anchor.candidates {
                witnesses.extend(Witness::new(anchor, candidate, signatures, over));
            }
        }
        let assignment = Assignment::best(anchors, &mut witnesses);

        let mut tally = Self::default();
        for anchor in anchors {
            let own: Vec<_> = assignment.witnesses_of(anchor.handle).collect();
            if let Some(chosen) = assignment.chosen_for(anchor.handle) {
                tally.signers.push(chosen.signer.clone());
                tally.relied_on.extend(chosen.proofs());
                tally.valid_proofs.extend(own.into_iter().flat_map(Witness::proofs));
            } else if own.is_empty() {
                tally.failures.push((anchor.handle, why_no_witness(anchor, signatures, over)));
            } else {
                tally.failures.push((anchor.handle, KeyFailure::SharedSigner));
            }
        }
        tally
    }

    /// How many trusted keys vouch.
    pub(crate) fn found(&self) -> usize {
        self.signers.len()
    }

    /// The refusal of `what`, for a tally that is short of `needed`.
    pub(crate) fn shortfall(&self, what: &'static str, needed: usize) -> Refusal {
        Refusal::Unsigned { what, needed, found: self.found(), failures: self.failures.clone() }
    }
}

impl Witness {
    /// `None` unless the candidate has signed, and its authority holds.
    fn new(
        anchor: &Anchor<'_>,
        candidate: &Candidate<'_>,
        signatures: &Signatures,
        over: Over<'_>,
    ) -> Option<Self> {
        let Ok(signature_proof) = signatures.by(candidate.key) else { return None };
        let mut signer =
            Signer { trusted: anchor.handle, key: candidate.key.handle(), binding_expires: None };
        let authority_proof = match candidate.authority(over) {
            Authority::Own { key_proof } => key_proof,
            Authority::Bound { binding_proof, expires } => {
                signer.binding_expires = Some(expires);
                Some(binding_proof)
            }
            Authority::Lapsed(_) => return None,
        };
        Some(Self { signer, signature_proof, authority_proof })
    }

    fn lasts(&self) -> Lasts {
        self.signer.binding_expires.map_or(Lasts::Forever, Lasts::Until)
    }

    fn proofs(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.signature_proof).chain(self.authority_proof)
    }
}

impl<'a> Assignment<'a> {
    /// Admits the witnesses one by one, the longest-lasting first, so that one which ends sooner is
    /// chosen only if as many trusted keys could not vouch without it.
    fn best(anchors: &[Anchor<'_>], witnesses: &'a mut [Witness]) -> Self {
        witnesses.sort_by_key(|witness| Reverse(witness.lasts()));
        let mut assignment = Self { witnesses: &[], chosen: BTreeMap::new() };
        for admitted in 1..=witnesses.len() {
            assignment.witnesses = &witnesses[..admitted];
            for anchor in anchors {
                if assignment.chosen_for(anchor.handle).is_none() {
                    assignment.assign(anchor.handle, &mut BTreeSet::new());
                }
            }
        }
        assignment
    }

    /// Gives `trusted` a signing key, moving other trusted keys to other signing keys if need be.
    fn assign(&mut self, trusted: PeerHandle, tried: &mut BTreeSet<PeerHandle>) -> bool {
        for witness in self.witnesses_of(trusted) {
            let first_try = tried.insert(witness.signer.key);
            if !first_try {
                continue;
            }
            let available = match self.chosen.get(&witness.signer.key) {
                Some(holder) => self.assign(holder.signer.trusted, tried),
                None => true,
            };
            if available {
                self.chosen.insert(witness.signer.key, witness);
                return true;
            }
        }
        false
    }

    fn witnesses_of(&self, trusted: PeerHandle) -> impl Iterator<Item = &'a Witness> + use<'a> {
        self.witnesses.iter().filter(move |witness| witness.signer.trusted == trusted)
    }

    fn chosen_for(&self, trusted: PeerHandle) -> Option<&'a Witness> {
        self.chosen.values().copied().find(|witness| witness.signer.trusted == trusted)
    }
}

/// The most telling reason that `anchor` has no witness.
fn why_no_witness(anchor: &Anchor<'_>, signatures: &Signatures, over: Over<'_>) -> KeyFailure {
    // Whoever signed, since the owner has by then moved to a root that this consumer lacks.
    if anchor.has_revoked_itself {
        return KeyFailure::RevokedItself;
    }
    let Some(root) = anchor.candidates.first() else { return KeyFailure::NotCarried };
    for candidate in &anchor.candidates {
        if let Authority::Lapsed(failure) = candidate.authority(over)
            && signatures.by(candidate.key).is_ok()
        {
            return failure;
        }
    }
    if anchor.over_limit {
        return KeyFailure::TooManyBindings(MAX_FAILED_ON_BINDINGS);
    }
    signatures.by(root.key).expect_err("a root that has signed is a witness")
}
