use std::collections::BTreeSet;
use std::ops::Range;
use std::time::SystemTime;

use data_encoding::BASE64;
use npamp_cc_doc::parse_json;
use npamp_crypto::{ProofAlg, PublicKey};
use serde::{Deserialize, Serialize};

use crate::dsse::sealed::Payload;
use crate::release::check_name;
use crate::{FormatError, KeyFailure, Signed, Statement, dsse, time};

/// A root key's statement that a working key signs for it during a period.
///
/// A working key cannot bind another.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct KeyBinding {
    key: PublicKey,
    validity: Range<SystemTime>,
    names: Option<BTreeSet<String>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Json {
    public_key: String,
    not_before: String,
    expires: String,
}

/// Its type is another, so that a reader who does not know of scopes refuses it.
#[derive(Deserialize, Serialize)]
struct ScopedJson {
    #[serde(flatten)]
    binding: Json,
    names: BTreeSet<String>,
}

impl Json {
    fn new(key: &PublicKey, validity: Range<SystemTime>) -> Result<Self, FormatError> {
        Ok(Self {
            public_key: BASE64.encode(&key.to_der()),
            not_before: time::write(validity.start)?,
            expires: time::write(validity.end)?,
        })
    }

    fn read(&self, names: Option<BTreeSet<String>>) -> Result<KeyBinding, FormatError> {
        let key = PublicKey::from_der(&dsse::base64(&self.public_key)?)?;
        let not_before = time::parse_time(&self.not_before)?;
        let expires = time::parse_time(&self.expires)?;
        Ok(KeyBinding { key, validity: not_before..expires, names })
    }
}

impl KeyBinding {
    /// A binding of the working key `key`, for the root to sign.
    ///
    /// With `names`, the key counts only for releases with one of them, and for no raw signature.
    pub fn draft(
        key: &PublicKey,
        validity: Range<SystemTime>,
        names: Option<BTreeSet<String>>,
    ) -> Result<Signed<Self>, FormatError> {
        let binding = Json::new(key, validity)?;
        match names {
            Some(names) => Signed::unsigned(SCOPED_TYPE, &ScopedJson { binding, names }),
            None => Signed::unsigned(TYPE, &binding),
        }
    }

    /// The names of the only releases that the key may sign, or `None` if it may sign anything.
    pub fn names(&self) -> Option<&BTreeSet<String>> {
        self.names.as_ref()
    }

    /// The first moment at which the binding is valid.
    pub fn not_before(&self) -> SystemTime {
        self.validity.start
    }

    /// The working key.
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    /// The first moment at which the binding is no longer valid.
    pub fn expires(&self) -> SystemTime {
        self.validity.end
    }

    /// Refuses a time outside the binding's period.
    pub fn check_time(&self, now: SystemTime) -> Result<(), KeyFailure> {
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
    const TYPES: &[&str] = &[TYPE, SCOPED_TYPE];
    const PROOF_ALG: ProofAlg = ProofAlg::KEY_BINDING;
    const MAX_LEN: usize = 192 << 10;

    fn from_payload(payload_type: &str, payload: &[u8]) -> Result<Self, FormatError> {
        if payload_type == TYPE {
            return parse_json::<Json>(payload).map_err(FormatError::Json)?.read(None);
        }
        let ScopedJson { binding, names } = parse_json(payload).map_err(FormatError::Json)?;
        if names.is_empty() || names.len() > MAX_NAMES {
            return Err(FormatError::Scope(MAX_NAMES));
        }
        names.iter().try_for_each(|name| check_name(name))?;
        binding.read(Some(names))
    }
}

const TYPE: &str = "application/vnd.npamp.key-binding.v1+json";
const SCOPED_TYPE: &str = "application/vnd.npamp.scoped-key-binding.v1+json";
const MAX_NAMES: usize = 256;
