use std::ops::Range;
use std::time::SystemTime;

use data_encoding::BASE64;
use npamp_cc_doc::parse_json;
use npamp_crypto::{ProofAlg, PublicKey};
use serde::{Deserialize, Serialize};

use crate::dsse::sealed::Payload;
use crate::{FormatError, KeyFailure, Signed, Statement, dsse, time};

/// A root key's statement that a working key signs for it during a period.
///
/// A working key cannot bind another.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct KeyBinding {
    key: PublicKey,
    validity: Range<SystemTime>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Json {
    public_key: String,
    not_before: String,
    expires: String,
}

impl KeyBinding {
    /// A binding of the working key `key`, for the root to sign.
    pub fn draft(
        key: &PublicKey,
        validity: Range<SystemTime>,
    ) -> Result<Signed<Self>, FormatError> {
        Signed::unsigned(&Json {
            public_key: BASE64.encode(&key.to_der()),
            not_before: time::write(validity.start)?,
            expires: time::write(validity.end)?,
        })
    }

    /// The working key.
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    /// The first moment at which the binding is no longer valid.
    pub fn expires(&self) -> SystemTime {
        self.validity.end
    }

    pub(crate) fn check_time(&self, now: SystemTime) -> Result<(), KeyFailure> {
        let key = self.key.handle();
        if now >= self.validity.end {
            return Err(KeyFailure::BindingExpired { key, at: self.validity.end });
        }
        if now < self.validity.start {
            return Err(KeyFailure::BindingNotYetValid { key, at: self.validity.start });
        }
        Ok(())
    }
}

impl Statement for KeyBinding {}

impl Payload for KeyBinding {
    const TYPE: &str = "application/vnd.npamp.key-binding.v1+json";
    const PROOF_ALG: ProofAlg = ProofAlg::KEY_BINDING;
    const MAX_LEN: usize = 192 << 10;

    fn from_payload(payload: &[u8]) -> Result<Self, FormatError> {
        let json: Json = parse_json(payload).map_err(FormatError::Json)?;
        let key = PublicKey::from_der(&dsse::base64(&json.public_key)?)?;
        let not_before = time::parse_time(&json.not_before)?;
        let expires = time::parse_time(&json.expires)?;
        Ok(Self { key, validity: not_before..expires })
    }
}
