//! DSSE envelopes, version 1.

use std::sync::{LazyLock, OnceLock};

use data_encoding::{BASE64, BASE64_NOPAD, Encoding};
use npamp_cc_doc::{Proof, parse_json};
use npamp_crypto::{Digest, PeerHandle, ProofAlg, PublicKey, SigningKey};
use serde::{Deserialize, Serialize};

use crate::FormatError;

/// What a [`Signed`] envelope can hold: a [`Release`](crate::Release), a
/// [`KeyBinding`](crate::KeyBinding) or a [`Revocation`](crate::Revocation).
pub trait Statement: sealed::Payload {}

pub(crate) mod sealed {
    use super::{FormatError, ProofAlg};

    pub trait Payload: Sized {
        const TYPES: &[&str];
        const PROOF_ALG: ProofAlg;
        const MAX_LEN: usize;
        fn from_payload(payload_type: &str, payload: &[u8]) -> Result<Self, FormatError>;
    }
}

/// A statement and the signatures that travel with it. Holding one proves nothing.
#[derive(Clone, Debug)]
pub struct Signed<T> {
    statement: T,
    payload_type: &'static str,
    /// The signed octets, kept exactly so that another signer can join.
    payload: Vec<u8>,
    /// The digest of the signing input, which identifies what was signed in any wrapping.
    input_sha256: Digest,
    signatures: Vec<Signature>,
}

/// The key that one signature of an envelope claims to be from. Nothing says that it is trusted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClaimedSigner {
    /// The key.
    pub key: PublicKey,
    /// Whether that signature is the key's.
    pub holds: bool,
}

#[derive(Clone, Debug)]
struct Signature {
    keyid: String,
    octets: Vec<u8>,
    /// Our addition to DSSE, so that a consumer needs only the key's handle.
    hint: Option<KeyHint>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct EnvelopeJson {
    payload_type: String,
    payload: String,
    signatures: Vec<SignatureJson>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct SignatureJson {
    #[serde(default)]
    keyid: String,
    sig: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    public_key: Option<String>,
}

impl<T: Statement> Signed<T> {
    /// An envelope without signatures. Reading the payload back applies every rule of its format.
    pub(crate) fn unsigned(
        payload_type: &'static str,
        payload: &impl Serialize,
    ) -> Result<Self, FormatError> {
        let payload = serde_json::to_vec(payload).expect("a statement has string keys");
        Self::new(payload_type, payload, Vec::new())
    }

    fn new(
        payload_type: &'static str,
        payload: Vec<u8>,
        signatures: Vec<Signature>,
    ) -> Result<Self, FormatError> {
        let statement = T::from_payload(payload_type, &payload)?;
        let input_sha256 = Digest::sha256(&signing_input(payload_type, &payload));
        Ok(Self { statement, payload_type, payload, input_sha256, signatures })
    }

    /// Parses an envelope and its statement, and verifies nothing.
    pub fn from_json(json: &[u8]) -> Result<Self, FormatError> {
        if json.len() > T::MAX_LEN {
            return Err(FormatError::TooLarge(T::MAX_LEN));
        }
        let envelope: EnvelopeJson = parse_json(json).map_err(FormatError::Json)?;
        let Some(payload_type) = T::TYPES.iter().find(|known| **known == envelope.payload_type)
        else {
            return Err(FormatError::Type(envelope.payload_type));
        };
        if envelope.signatures.len() > MAX_SIGNATURES {
            return Err(FormatError::TooManySignatures(MAX_SIGNATURES));
        }
        let signatures =
            envelope.signatures.into_iter().map(Signature::read).collect::<Result<_, _>>()?;
        Self::new(payload_type, base64(&envelope.payload)?, signatures)
    }

    /// The envelope as a file.
    pub fn to_json(&self) -> Vec<u8> {
        let envelope = EnvelopeJson {
            payload_type: self.payload_type.into(),
            payload: BASE64.encode(&self.payload),
            signatures: self.signatures.iter().map(Signature::write).collect(),
        };
        let mut json = serde_json::to_vec_pretty(&envelope).expect("strings serialize");
        json.push(b'\n');
        json
    }

    /// The envelope as a detached proof.
    pub fn to_proof(&self) -> Proof {
        Proof::new(T::PROOF_ALG, self.to_json())
    }

    /// What the envelope claims.
    pub fn unverified(&self) -> &T {
        &self.statement
    }

    /// Adds a signature, or replaces this key's.
    pub fn sign(&mut self, key: &SigningKey) -> Result<(), FormatError> {
        let keyid = key.public_key().handle().to_string();
        self.signatures.retain(|signature| signature.keyid != keyid);
        if self.signatures.len() == MAX_SIGNATURES {
            return Err(FormatError::TooManySignatures(MAX_SIGNATURES));
        }
        let octets = key.sign_protocol(&signing_input(self.payload_type, &self.payload))?;
        self.signatures.push(Signature { keyid, octets, hint: Some(key.public_key().into()) });
        Ok(())
    }

    /// Whether any signature is `key`'s. A `keyid` is only a hint, so it plays no part.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        self.signatures_like(key).any(|signature| self.verify(key, signature))
    }

    /// The keys that the signatures claim to be from.
    pub fn claimed_keys(&self) -> impl Iterator<Item = &PublicKey> {
        self.signatures.iter().filter_map(Signature::key)
    }

    /// The key with this handle, if a signature claims to be from it. No other key is read.
    pub(crate) fn claimed_key(&self, handle: PeerHandle) -> Option<&PublicKey> {
        let mut hints = self.signatures.iter().filter_map(|signature| signature.hint.as_ref());
        hints.find(|hint| hint.names(handle))?.key()
    }

    /// As [`claimed_keys`](Self::claimed_keys), with each claim checked.
    pub fn claimed_signers(&self) -> Vec<ClaimedSigner> {
        let check = |signature: &Signature| {
            let key = signature.key()?.clone();
            Some(ClaimedSigner { holds: self.verify(&key, &signature.octets), key })
        };
        self.signatures.iter().filter_map(check).collect()
    }

    /// Whether a signature claims to be `key`'s. That decides what to try first, and nothing else.
    pub(crate) fn claims(&self, key: &PublicKey) -> bool {
        self.signatures.iter().any(|signature| signature.claims(key))
    }

    /// The first signature that claims to be `key`'s, by the key itself or by its handle.
    pub(crate) fn signature_claiming(&self, key: &PublicKey) -> Option<&[u8]> {
        let keyid = key.handle().to_string();
        let claims = |signature: &&Signature| signature.claims(key) || signature.keyid == keyid;
        self.signatures.iter().find(claims).map(|signature| &signature.octets[..])
    }

    /// The signatures that have the length of `key`'s algorithm, first those that claim to be its.
    pub(crate) fn signatures_like(&self, key: &PublicKey) -> impl Iterator<Item = &[u8]> {
        let len = key.alg().signature_len();
        let mut alike: Vec<_> =
            self.signatures.iter().filter(|signature| signature.octets.len() == len).collect();
        alike.sort_by_key(|signature| !signature.claims(key));
        alike.into_iter().map(|signature| &signature.octets[..])
    }

    /// Whether `signature` is `key`'s over this envelope's type and payload.
    pub(crate) fn verify(&self, key: &PublicKey, signature: &[u8]) -> bool {
        #[cfg(test)]
        VERIFICATIONS.set(VERIFICATIONS.get() + 1);
        key.verify(&signing_input(self.payload_type, &self.payload), signature)
    }

    pub(crate) fn input_sha256(&self) -> &Digest {
        &self.input_sha256
    }
}

/// DSSE's pre-authentication encoding.
fn signing_input(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    let header = format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len());
    [header.as_bytes(), payload].concat()
}

impl Signature {
    fn read(json: SignatureJson) -> Result<Self, FormatError> {
        let octets = base64(&json.sig)?;
        let hint = json.public_key.as_deref().and_then(key_hint);
        Ok(Self { keyid: json.keyid, octets, hint })
    }

    fn key(&self) -> Option<&PublicKey> {
        self.hint.as_ref()?.key()
    }

    fn claims(&self, key: &PublicKey) -> bool {
        self.hint.as_ref().is_some_and(|hint| hint.names(key.handle()))
    }

    fn write(&self) -> SignatureJson {
        SignatureJson {
            keyid: self.keyid.clone(),
            sig: BASE64.encode(&self.octets),
            public_key: self.key().map(|key| BASE64.encode(&key.to_der())),
        }
    }
}

/// A hint that cannot be read is no hint, and does not spoil the envelope.
fn key_hint(text: &str) -> Option<KeyHint> {
    KeyHint::from_der(base64(text).ok()?)
}

/// DSSE allows both alphabets.
pub(crate) fn base64(text: &str) -> Result<Vec<u8>, FormatError> {
    static EITHER: LazyLock<Encoding> = LazyLock::new(|| {
        let mut specification = BASE64_NOPAD.specification();
        specification.translate.from.push_str("-_");
        specification.translate.to.push_str("+/");
        specification.encoding().expect("these are the two alphabets of RFC 4648")
    });
    EITHER.decode(text.trim_end_matches('=').as_bytes()).map_err(|_| FormatError::Base64)
}

const MAX_SIGNATURES: usize = 16;

#[cfg(test)]
thread_local! {
    /// Lets a test bound the work without timing it.
    pub(crate) static VERIFICATIONS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// A key that is read only when it is wanted, since a stranger can send thousands, and reading an
/// Ed25519 key takes a square root.
#[derive(Clone, Debug)]
pub(crate) struct KeyHint {
    handle: PeerHandle,
    der: Vec<u8>,
    key: OnceLock<Option<PublicKey>>,
}

impl KeyHint {
    pub(crate) fn from_der(der: Vec<u8>) -> Option<Self> {
        let handle = PeerHandle::from_der(&der).ok()?;
        Some(Self { handle, der, key: OnceLock::new() })
    }

    pub(crate) fn names(&self, handle: PeerHandle) -> bool {
        self.handle == handle
    }

    /// `None` if the octets are no key of their algorithm.
    pub(crate) fn key(&self) -> Option<&PublicKey> {
        let read = || {
            #[cfg(test)]
            KEYS_READ.set(KEYS_READ.get() + 1);
            PublicKey::from_der(&self.der).ok()
        };
        self.key.get_or_init(read).as_ref()
    }
}

impl From<&PublicKey> for KeyHint {
    fn from(key: &PublicKey) -> Self {
        Self { handle: key.handle(), der: key.to_der(), key: Some(key.clone()).into() }
    }
}

#[cfg(test)]
thread_local! {
    /// Lets a test bound the work without timing it.
    pub(crate) static KEYS_READ: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}
