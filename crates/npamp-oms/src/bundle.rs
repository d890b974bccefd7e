//! The Sigstore bundle around the signed statement (OMS §4, §8.1 and §8.2).

use std::time::SystemTime;

use data_encoding::{BASE64_NOPAD, BASE64URL_NOPAD};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Error, Manifest, Signer, require};

/// A signature file that has been parsed. **Nothing in it is verified.**
#[derive(Clone, Debug)]
pub struct Bundle {
    method: Method,
    payload: Vec<u8>,
    signature: Vec<u8>,
}

#[derive(Clone, Debug)]
enum Method {
    Key,
    /// The signer's certificate comes first.
    Certificate(Vec<Vec<u8>>),
    Sigstore,
}

// Sigstore's verifier reads the same file, and must find no envelope there but this one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Json {
    media_type: String,
    verification_material: Material,
    dsse_envelope: Envelope,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Material {
    public_key: Option<IgnoredAny>,
    x509_certificate_chain: Option<Chain>,
    certificate: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Chain {
    certificates: Vec<Certificate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Certificate {
    raw_bytes: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Envelope {
    payload: String,
    payload_type: String,
    signatures: [Signature; 1],
}

#[derive(Deserialize)]
struct Signature {
    sig: String,
}

impl Bundle {
    /// The most certificates in a chain.
    pub const MAX_CHAIN_LEN: usize = 8;

    /// Parses one, past any BOM.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let Json { media_type, verification_material, dsse_envelope } =
            serde_json::from_slice(json).map_err(Error::malformed)?;
        require("media type", &media_type, MEDIA_TYPE)?;
        let Envelope { payload, payload_type, signatures: [Signature { sig }] } = dsse_envelope;
        require("payload type", &payload_type, PAYLOAD_TYPE)?;
        Ok(Self {
            method: Method::of(verification_material)?,
            payload: base64(&payload)?,
            signature: base64(&sig)?,
        })
    }

    /// What `signer` has signed. A certificate must be valid at `now`.
    pub fn verify(&self, signer: &Signer, now: SystemTime) -> Result<Manifest, Error> {
        let header =
            format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), self.payload.len());
        let message = [header.as_bytes(), &self.payload].concat();
        let chain = match (&self.method, signer.is_key()) {
            (Method::Key, true) => &[][..],
            (Method::Certificate(chain), false) => chain,
            (method, true) => return Err(method.is_not(A_KEY)),
            (method, false) => return Err(method.is_not(A_CERTIFICATE)),
        };
        let valid_until = signer.verify(chain, &message, &self.signature, now)?;
        Manifest::from_statement(&self.payload, valid_until)
    }

    /// What a Sigstore identity has signed.
    ///
    /// `verify` must check that this very bundle is that identity's, for the artifact that it is given.
    pub fn verify_keyless(
        &self,
        verify: impl FnOnce(&[u8]) -> Result<(), String>,
    ) -> Result<Manifest, Error> {
        let Method::Sigstore = self.method else { return Err(self.method.is_not(AN_IDENTITY)) };
        let manifest = Manifest::from_statement(&self.payload, None)?;
        verify(manifest.joined_digests()).map_err(Error::Keyless)?;
        Ok(manifest)
    }
}

impl Method {
    fn of(material: Material) -> Result<Self, Error> {
        match (material.public_key, material.x509_certificate_chain, material.certificate) {
            (Some(_), None, None) => Ok(Self::Key),
            (None, Some(Chain { certificates }), None)
                if (1..=Bundle::MAX_CHAIN_LEN).contains(&certificates.len()) =>
            {
                certificates
                    .iter()
                    .map(|it| base64(&it.raw_bytes))
                    .collect::<Result<_, _>>()
                    .map(Self::Certificate)
            }
            (None, None, Some(_)) => Ok(Self::Sigstore),
            _ => Err(Error::malformed("it must have one key, one certificate, or one short chain")),
        }
    }

    fn is_not(&self, trusted: &'static str) -> Error {
        let found = match self {
            Self::Key => A_KEY,
            Self::Certificate(_) => A_CERTIFICATE,
            Self::Sigstore => AN_IDENTITY,
        };
        Error::OtherMethod { found, trusted }
    }
}

/// DSSE has verifiers take either alphabet.
fn base64(text: &str) -> Result<Vec<u8>, Error> {
    let alphabet = if text.contains(['-', '_']) { BASE64URL_NOPAD } else { BASE64_NOPAD };
    alphabet
        .decode(text.trim_end_matches('=').as_bytes())
        .map_err(|_| Error::malformed("a value is not base64"))
}

const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const A_KEY: &str = "a bare key";
const A_CERTIFICATE: &str = "a certificate";
const AN_IDENTITY: &str = "a Sigstore identity";
