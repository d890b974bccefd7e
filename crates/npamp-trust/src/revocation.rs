use npamp_cc_doc::parse_json;
use npamp_crypto::{PeerHandle, ProofAlg};
use serde::{Deserialize, Serialize};

use crate::dsse::sealed::Payload;
use crate::{FormatError, Signed, Statement};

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

const TYPE: &str = "application/vnd.npamp.revocation.v1+json";
