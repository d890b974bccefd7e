//! A release, and the in-toto statement that it is signed as.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Proof, Role, Tree, parse_json};
use npamp_crypto::{Digest, ProofAlg};
use npamp_model::is_sha256_hex;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::dsse::sealed::Payload;
use crate::{FormatError, Refusal, Signed, Statement, time};

/// A publisher's statement that these documents, in these roles, are one version of a name.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Release {
    name: String,
    serial: u64,
    expires: SystemTime,
    /// The main document's `doc_id`, which tells the formats apart.
    format: String,
    /// Each document's SHA-256 in lowercase hexadecimal. Every document of a bundle shares it.
    subjects: Arc<BTreeMap<Role, String>>,
    /// The SHA-256 of the listing of the files that references reach.
    tree: Option<String>,
}

impl Release {
    /// An unsigned release of every document in `bundle`, and of its tree.
    pub fn draft(
        mapping: &dyn Mapping,
        bundle: &Bundle,
        name: &str,
        serial: u64,
        expires: SystemTime,
    ) -> Result<Signed<Self>, FormatError> {
        let subjects = bundle
            .sets()
            .map(|(role, set)| Subject::new(mapping.doc_id(&role), &set.sha256()))
            .collect();
        let tree = bundle.tree.as_ref().map(|tree| TreeDigest { sha256: tree.listing_sha256() });
        let predicate =
            Predicate { name: name.into(), serial, expires: time::write(expires)?, tree };
        Signed::unsigned(TYPE, &InToto::new(subjects, predicate))
    }

    /// The release that `set` carries, if any. Nothing is verified.
    pub fn carried_by(set: &DocumentSet) -> Result<Option<Signed<Self>>, FormatError> {
        let Some(proof) = Self::only_proof(set)? else { return Ok(None) };
        Signed::from_json(&proof.octets).map(Some)
    }

    pub(crate) fn only_proof(set: &DocumentSet) -> Result<Option<&Proof>, FormatError> {
        let mut found = set.proofs().iter().filter(|proof| proof.alg == ProofAlg::RELEASE);
        let first = found.next();
        if found.next().is_some() {
            return Err(FormatError::Several);
        }
        Ok(first)
    }

    /// The name that consumers ask for.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The serial, which rises with each release of the name.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The first moment at which the release is no longer valid.
    pub fn expires(&self) -> SystemTime {
        self.expires
    }

    /// The SHA-256, in hexadecimal, of the listing of the files that references reach.
    pub fn tree(&self) -> Option<&str> {
        self.tree.as_deref()
    }

    /// Checks that `tree` has this release's listing.
    pub fn check_tree(&self, tree: &Tree) -> Result<(), Refusal> {
        if self.tree() != Some(&tree.listing_sha256()) {
            return Err(Refusal::WrongListing);
        }
        Ok(())
    }

    /// Each document's role and SHA-256 in hexadecimal, the main one first.
    pub fn documents(&self) -> impl Iterator<Item = (&Role, &str)> {
        self.subjects.iter().map(|(role, sha256)| (role, sha256.as_str()))
    }

    /// The ids of the sources.
    pub fn source_ids(&self) -> impl Iterator<Item = &str> {
        self.subjects.keys().filter_map(|role| match role {
            Role::Source(id) => Some(id.as_str()),
            Role::Main => None,
        })
    }

    /// The SHA-256, in hexadecimal, of the document in `role`.
    pub fn sha256(&self, role: &Role) -> Option<&str> {
        self.subjects.get(role).map(String::as_str)
    }

    /// Checks that the release lists the digest `sha256`, in hexadecimal, in `role`.
    pub fn check_document(&self, role: &Role, sha256: &str) -> Result<(), Refusal> {
        let listed = self.subjects.get(role);
        if listed.is_some_and(|listed| listed == sha256) {
            return Ok(());
        }

        // The rest only chooses the most telling refusal.
        if let Some((found, _)) = self.subjects.iter().find(|(_, digest)| *digest == sha256) {
            return Err(Refusal::WrongRole { expected: role.clone(), found: found.clone() });
        }
        let Some(expected) = listed else { return Err(Refusal::NotListed(role.clone())) };
        Err(Refusal::WrongDigest {
            role: role.clone(),
            expected: expected.clone(),
            found: sha256.into(),
        })
    }

    /// Checks that `bundle` is this release and no more. Only a restricted source may be absent.
    pub fn check_bundle(&self, mapping: &dyn Mapping, bundle: &Bundle) -> Result<(), Refusal> {
        self.check_format(mapping)?;
        for (role, set) in bundle.sets() {
            self.check_document(&role, &set.sha256().hex())?;
        }
        for id in self.source_ids() {
            let present = bundle.sources.contains_key(id);
            let restricted = mapping.restricted_sources().contains(&id);
            if !present && !restricted {
                return Err(Refusal::Missing(Role::Source(id.into())));
            }
        }
        Ok(())
    }

    /// Checks that this is a release of `mapping`'s format which lists `set` in `role`.
    pub(crate) fn check_set(
        &self,
        mapping: &dyn Mapping,
        role: &Role,
        set: &DocumentSet,
    ) -> Result<(), Refusal> {
        self.check_format(mapping)?;
        self.check_document(role, &set.sha256().hex())
    }

    pub(crate) fn check_time(&self, now: SystemTime) -> Result<(), Refusal> {
        if now >= self.expires {
            return Err(Refusal::Expired { name: self.name.clone(), at: self.expires });
        }
        Ok(())
    }

    fn check_format(&self, mapping: &dyn Mapping) -> Result<(), Refusal> {
        let expected = mapping.file_name();
        if self.format != expected {
            return Err(Refusal::WrongFormat { expected, found: self.format.clone() });
        }
        Ok(())
    }

    /// The main document's `doc_id`, which tells the mappings apart.
    pub fn format(&self) -> &str {
        &self.format
    }
}

impl Statement for Release {}

impl Payload for Release {
    const TYPES: &[&str] = &[TYPE];
    const PROOF_ALG: ProofAlg = ProofAlg::RELEASE;
    const MAX_LEN: usize = 1 << 20;

    fn from_payload(_: &str, payload: &[u8]) -> Result<Self, FormatError> {
        let InToto { subject: listed, predicate, .. } = InToto::parse(payload)?;
        check_name(&predicate.name)?;

        let mut format = None;
        let mut subjects = BTreeMap::new();
        for subject in listed {
            let role =
                Role::of_doc_id(subject.name.as_bytes()).map_err(|_| FormatError::Subjects)?;
            if subjects.contains_key(&role) {
                return Err(FormatError::Subjects);
            }
            if role == Role::Main {
                format = Some(subject.name.clone());
            }
            subjects.insert(role, subject.sha256()?);
        }

        let expires = time::parse_time(&predicate.expires)?;
        let Some(format) = format else { return Err(FormatError::Subjects) };
        let tree = predicate.tree.map(|tree| tree.sha256);
        if tree.as_deref().is_some_and(|sha256| !is_sha256_hex(sha256)) {
            return Err(FormatError::Subjects);
        }
        Ok(Self {
            name: predicate.name,
            serial: predicate.serial,
            expires,
            format,
            subjects: Arc::new(subjects),
            tree,
        })
    }
}

pub(crate) fn check_name(name: &str) -> Result<(), FormatError> {
    if name.is_empty() || name.len() > MAX_NAME_LEN || name.contains(char::is_control) {
        return Err(FormatError::Name);
    }
    Ok(())
}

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

const TYPE: &str = "application/vnd.in-toto+json";
const MAX_NAME_LEN: usize = 255;
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:npamp:release:v1";
const SHA256: &str = "sha256";
