//! A revocation, and those of one set that a trusted key has signed.

use std::collections::BTreeMap;

use npamp_cc_doc::{DocumentSet, parse_json};
use npamp_crypto::{PeerHandle, ProofAlg, PublicKey};
use serde::{Deserialize, Serialize};

use crate::checks::Checks;
use crate::dsse::sealed::Payload;
use crate::{FormatError, Refusal, Revocations, Signed, SignerId, Statement, TrustedKey};

/// A root key's statement that a key no longer signs for it. It never expires, and cannot be undone.
///
/// It covers all that the key has signed, since a thief can sign with any date.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Revocation {
    key: PeerHandle,
    serial: u64,
}

#[derive(Deserialize, Serialize)]
struct Json {
    key: String,
    serial: u64,
}

impl Revocation {
    /// A revocation of `key`, for the root to sign.
    pub fn draft(key: PeerHandle, serial: u64) -> Result<Signed<Self>, FormatError> {
        Signed::unsigned(TYPE, &Json { key: key.to_string(), serial })
    }

    /// The key that is revoked.
    pub fn key(&self) -> PeerHandle {
        self.key
    }

    /// A higher serial that the key has signed counts as this one.
    pub fn serial(&self) -> u64 {
        self.serial
    }
}

impl Statement for Revocation {}

impl Payload for Revocation {
    const TYPES: &[&str] = &[TYPE];
    const PROOF_ALG: ProofAlg = ProofAlg::REVOCATION;
    const MAX_LEN: usize = 192 << 10;

    fn from_payload(_: &str, payload: &[u8]) -> Result<Self, FormatError> {
        let json: Json = parse_json(payload).map_err(FormatError::Json)?;
        Ok(Self { key: json.key.parse()?, serial: json.serial })
    }
}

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

const TYPE: &str = "application/vnd.npamp.revocation.v1+json";
