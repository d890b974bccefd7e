//! Which of a verified set's proofs deserve to be stored and served on.
//!
//! Nothing signs the list of proofs, so anyone on the way can add to it. Those that the policy did
//! not need may still serve consumers who trust other keys, so a few of them stay.

use std::collections::BTreeSet;

use npamp_cc_doc::{DocumentSet, Proof};
use npamp_crypto::{PeerHandle, ProofAlg, PublicKey};

use crate::evidence::Evidence;
use crate::{Revocation, Signed, TrustedKey, Verdict};

/// The proofs of one set that are kept.
pub(crate) struct Retention<'a> {
    evidence: &'a Evidence<'a>,
    /// By `proof_index`.
    kept: BTreeSet<usize>,
    /// Trusted keys that only dropped proofs carried.
    rescued_keys: Vec<&'a PublicKey>,
}

/// How likely a proof that the policy did not need is to serve someone else. The first is best.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Worth {
    /// A binding of a key that claims to have signed the release that is kept.
    ReleaseBinding,
    /// A raw signature, or a Sigstore bundle.
    Signature,
    /// A key, or a binding of one, that a raw signature may be from.
    SignersKey,
    /// It needs no key, and holds.
    Checked,
    /// It is of a kind that we do not know.
    Outside,
    /// It cannot be read, or has no signature to go with.
    Idle,
}

impl<'a> Retention<'a> {
    /// Under a policy with keys: the `needed` proofs, and no release that is not among them.
    pub(crate) fn with_keys(
        evidence: &'a Evidence<'a>,
        needed: BTreeSet<usize>,
        trusted: &[TrustedKey],
    ) -> Self {
        let mut retention = Self { evidence, kept: needed, rescued_keys: Vec::new() };
        retention.keep_revocations();
        retention.keep_the_best_of(retention.others(), MAX_OTHER_PROOFS);
        for key in trusted {
            if let TrustedKey::Handle(handle) = key {
                retention.rescue_key(*handle);
            }
        }
        retention
    }

    /// Under a policy without keys: the release as it is, and the bindings of its signers.
    pub(crate) fn without_keys(evidence: &'a Evidence<'a>) -> Self {
        let mut retention = Self { evidence, kept: BTreeSet::new(), rescued_keys: Vec::new() };
        // A second release stays too, so that the set is no less ambiguous than it came.
        let releases = retention.indices(|proof| proof.alg == ProofAlg::RELEASE);
        retention.kept.extend(releases.into_iter().take(2));

        let mut bindings = retention.indices(|proof| proof.alg == ProofAlg::KEY_BINDING);
        bindings.retain(|&index| retention.worth(index) == Worth::ReleaseBinding);
        retention.keep_the_best_of(bindings, MAX_OTHER_PROOFS);

        retention.keep_revocations();
        retention.keep_the_best_of(retention.others(), MAX_OTHER_PROOFS);
        retention
    }

    /// How many of the set's proofs are not kept.
    pub(crate) fn dropped(&self) -> usize {
        self.proofs().len() - self.kept.len()
    }

    /// The set with only the kept proofs, in their order.
    pub(crate) fn reduced_set(&self) -> DocumentSet {
        let kept = self.kept.iter().map(|&index| self.proofs()[index].clone());
        let set = self
            .evidence
            .set
            .without_proofs()
            .with_proofs(kept)
            .expect("these were all in one set");
        let rescued = self.rescued_keys.iter().map(|key| Proof::public_key(key));
        // Only a policy of very many keys could fill the set.
        set.clone().with_proofs(rescued).unwrap_or(set)
    }

    /// They have places of their own, since each one that is lost exposes whoever trusts its root.
    fn keep_revocations(&mut self) {
        let is_readable = |proof: &Proof| {
            proof.alg == ProofAlg::REVOCATION
                && Signed::<Revocation>::from_json(&proof.octets).is_ok()
        };
        self.keep_the_best_of(self.indices(is_readable), MAX_OTHER_REVOCATIONS);
    }

    fn others(&self) -> Vec<usize> {
        self.indices(|proof| ![ProofAlg::RELEASE, ProofAlg::REVOCATION].contains(&proof.alg))
    }

    /// Keeps up to `limit` more. A copy of a kept proof takes no place.
    fn keep_the_best_of(&mut self, mut indices: Vec<usize>, limit: usize) {
        indices.sort_by_cached_key(|&index| self.worth(index));
        let full = self.kept.len() + limit;
        for index in indices {
            if self.kept.len() == full {
                return;
            }
            let proof = &self.proofs()[index];
            if self.kept.iter().all(|&kept| self.proofs()[kept] != *proof) {
                self.kept.insert(index);
            }
        }
    }

    /// A trusted handle needs its key, which may have come inside a stranger's envelope.
    fn rescue_key(&mut self, handle: PeerHandle) {
        let mut copies = self.evidence.copies_of_key(handle);
        if !copies.any(|key| self.kept.contains(&key.index)) {
            self.rescued_keys.extend(self.evidence.key(handle));
        }
    }

    fn worth(&self, index: usize) -> Worth {
        let evidence = self.evidence;
        match evidence.verdicts[index] {
            Verdict::Valid => return Worth::Checked,
            Verdict::Unsupported => return Worth::Outside,
            Verdict::Unchecked => {}
        }
        if [ProofAlg::SIGSTORE, ProofAlg::RELEASE_SIGSTORE, ProofAlg::OMS]
            .contains(&self.proofs()[index].alg)
        {
            return Worth::Signature;
        }
        if let Some(signature) = evidence.signatures.iter().find(|found| found.index == index)
            && signature.content.octets.len() == signature.content.alg.signature_len()
        {
            return Worth::Signature;
        }
        if let Some(binding) = evidence.bindings.iter().find(|found| found.index == index) {
            let working = binding.content.unverified().key();
            if self.kept_release_claims(working) {
                return Worth::ReleaseBinding;
            }
            return self.worth_of_key(working);
        }
        if let Some(key) = evidence.keys.iter().find(|found| found.index == index) {
            return self.worth_of_key(&key.content);
        }
        Worth::Idle
    }

    fn worth_of_key(&self, key: &PublicKey) -> Worth {
        if self.evidence.has_raw_signature_like(key) { Worth::SignersKey } else { Worth::Idle }
    }

    fn kept_release_claims(&self, key: &PublicKey) -> bool {
        let Some(release) = self.evidence.readable_release() else { return false };
        self.kept.contains(&release.index) && release.content.claims(key)
    }

    fn indices(&self, wanted: impl Fn(&Proof) -> bool) -> Vec<usize> {
        (0..self.proofs().len()).filter(|&index| wanted(&self.proofs()[index])).collect()
    }

    fn proofs(&self) -> &'a [Proof] {
        self.evidence.set.proofs()
    }
}

const MAX_OTHER_PROOFS: usize = 16;
const MAX_OTHER_REVOCATIONS: usize = 64;
