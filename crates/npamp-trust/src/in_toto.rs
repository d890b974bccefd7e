//! A release as JSON: an in-toto Statement, version 1, with our predicate.

use std::collections::BTreeMap;

use npamp_cc_doc::parse_json;
use npamp_crypto::Digest;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::FormatError;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InToto<P = Predicate> {
    #[serde(rename = "_type")]
    statement_type: String,
    pub(crate) subject: Vec<Subject>,
    predicate_type: String,
    pub(crate) predicate: P,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Subject {
    pub(crate) name: String,
    digest: BTreeMap<String, String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Predicate {
    pub(crate) name: String,
    pub(crate) serial: u64,
    pub(crate) expires: String,
    /// Not a subject, since version 0.1.0 refuses any but the main document and the sources.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tree: Option<TreeDigest>,
}

/// The digest of a tree's listing.
#[derive(Deserialize, Serialize)]
pub(crate) struct TreeDigest {
    pub(crate) sha256: String,
}

impl InToto {
    pub(crate) fn new(subject: Vec<Subject>, predicate: Predicate) -> Self {
        Self {
            statement_type: STATEMENT_TYPE.into(),
            subject,
            predicate_type: PREDICATE_TYPE.into(),
            predicate,
        }
    }

    pub(crate) fn parse(payload: &[u8]) -> Result<Self, FormatError> {
        // The types come first, so that a later version is named as such whatever its fields.
        let head: InToto<IgnoredAny> = parse_json(payload).map_err(FormatError::Json)?;
        if head.statement_type != STATEMENT_TYPE {
            return Err(FormatError::Type(head.statement_type));
        }
        if head.predicate_type != PREDICATE_TYPE {
            return Err(FormatError::Type(head.predicate_type));
        }
        parse_json(payload).map_err(FormatError::Json)
    }
}

impl Subject {
    pub(crate) fn new(name: String, sha256: &Digest) -> Self {
        Self { name, digest: BTreeMap::from([(SHA256.into(), sha256.hex())]) }
    }

    /// The SHA-256 digest in lowercase hexadecimal.
    pub(crate) fn sha256(&self) -> Result<String, FormatError> {
        let Some(hex) = self.digest.get(SHA256) else { return Err(FormatError::Subjects) };
        if hex.len() != 64 || !hex.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(FormatError::Subjects);
        }
        Ok(hex.to_ascii_lowercase())
    }
}

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:npamp:release:v1";
const SHA256: &str = "sha256";
