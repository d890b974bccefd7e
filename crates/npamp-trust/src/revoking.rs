//! The revocations that one set carries, and that a trusted key has signed.

use std::collections::BTreeMap;

use npamp_cc_doc::DocumentSet;
use npamp_crypto::{ProofAlg, PublicKey};

use crate::checks::Checks;
use crate::{Refusal, Revocation, Revocations, Signed, SignerId, TrustedKey};

#[derive(Default)]
pub(crate) struct Revoking {
    pub(crate) revocations: Revocations,
    /// The `proof_index` of each.
    proofs: BTreeMap<SignerId, usize>,
    /// What is wrong with the first that is damaged. It may have been meant to stop a signer.
    pub(crate) fault: Option<Refusal>,
}

impl Revoking {
    pub(crate) fn gather(set: &DocumentSet, trusted: &[TrustedKey], checks: &mut Checks) -> Self {
        let mut found = Self::default();
        if trusted.is_empty() {
            return found;
        }
        let proofs = set.proofs().iter().enumerate();
        for (index, proof) in proofs.filter(|(_, proof)| proof.alg == ProofAlg::REVOCATION) {
            // Stopping here also bounds the checks that a stranger can cause.
            if let Err(fault) = found.add(index, &proof.octets, trusted, checks) {
                found.fault = Some(fault);
                break;
            }
        }
        found
    }

    pub(crate) fn proofs(&self) -> impl Iterator<Item = usize> {
        self.proofs.values().copied()
    }

    /// One that does not claim to be a trusted key's is not checked. Whoever could remove the claim
    /// could remove the proof.
    fn add(
        &mut self,
        index: usize,
        json: &[u8],
        trusted: &[TrustedKey],
        checks: &mut Checks,
    ) -> Result<(), Refusal> {
        let envelope =
            Signed::<Revocation>::from_json(json).map_err(Refusal::MalformedRevocation)?;
        let revocation = envelope.unverified();
        for root in trusted.iter().filter_map(|trusted| key_of(trusted, &envelope)) {
            let Some(signature) = envelope.signature_claiming(root) else { continue };
            if !checks.holds(&envelope, root, signature) {
                return Err(Refusal::FalseRevocation(root.handle()));
            }
            let signer = SignerId::new(root.handle(), revocation.key());
            if self.revocations.insert(signer, revocation.serial()) {
                self.proofs.insert(signer, index);
            }
        }
        Ok(())
    }
}

fn key_of<'a>(trusted: &'a TrustedKey, envelope: &'a Signed<Revocation>) -> Option<&'a PublicKey> {
    match trusted {
        TrustedKey::Key(key) => Some(key),
        TrustedKey::Handle(handle) => envelope.claimed_key(*handle),
    }
}
