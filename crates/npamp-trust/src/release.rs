use std::collections::BTreeMap;
use std::time::SystemTime;

use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role, parse_json};
use npamp_crypto::ProofAlg;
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
    /// Each document's SHA-256 in lowercase hexadecimal.
    subjects: BTreeMap<Role, String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct InToto<P> {
    #[serde(rename = "_type")]
    statement_type: String,
    subject: Vec<Subject>,
    predicate_type: String,
    predicate: P,
}

#[derive(Deserialize, Serialize)]
struct Subject {
    name: String,
    digest: BTreeMap<String, String>,
}

#[derive(Deserialize, Serialize)]
struct Predicate {
    name: String,
    serial: u64,
    expires: String,
}

impl Release {
    /// An unsigned release of every document in `bundle`.
    pub fn draft(
        mapping: &dyn Mapping,
        bundle: &Bundle,
        name: &str,
        serial: u64,
        expires: SystemTime,
    ) -> Result<Signed<Self>, FormatError> {
        let subject = |(role, set): (Role, &std::sync::Arc<DocumentSet>)| Subject {
            name: mapping.doc_id(&role),
            digest: [("sha256".into(), set.sha256().hex())].into(),
        };
        Signed::unsigned(&InToto {
            statement_type: STATEMENT_TYPE.into(),
            subject: bundle.sets().map(subject).collect(),
            predicate_type: PREDICATE_TYPE.into(),
            predicate: Predicate {
                name: name.into(),
                serial,
                expires: time::show(&time::whole(expires)?).to_string(),
            },
        })
    }

    /// The release that `set` carries, if any. Nothing is verified.
    pub fn carried_by(set: &DocumentSet) -> Result<Option<Signed<Self>>, FormatError> {
        let mut found = set.proofs().iter().filter(|proof| proof.alg == ProofAlg::RELEASE);
        match (found.next(), found.next()) {
            (_, Some(_)) => Err(FormatError::Several),
            (only, None) => only.map(|proof| Signed::from_json(&proof.octets)).transpose(),
        }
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

    /// The ids of the sources.
    pub fn source_ids(&self) -> impl Iterator<Item = &str> {
        self.subjects
            .keys()
            .filter_map(|role| if let Role::Source(id) = role { Some(id.as_str()) } else { None })
    }

    /// Checks that the release lists the digest `sha256`, in hexadecimal, in `role`.
    pub fn check_document(&self, role: &Role, sha256: &str) -> Result<(), Refusal> {
        let listed_as = self
            .subjects
            .iter()
            .find(|(_, digest)| *digest == sha256)
            .map(|(role, _)| role.clone());
        match (self.subjects.get(role), listed_as) {
            (Some(expected), _) if expected == sha256 => Ok(()),
            (_, Some(found)) => Err(Refusal::WrongRole { expected: role.clone(), found }),
            (Some(expected), None) => Err(Refusal::WrongDigest {
                role: role.clone(),
                expected: expected.clone(),
                found: sha256.into(),
            }),
            (None, None) => Err(Refusal::NotListed(role.clone())),
        }
    }

    /// Checks that `bundle` is this release and no more. Only a restricted source may be absent.
    pub fn check_bundle(&self, mapping: &dyn Mapping, bundle: &Bundle) -> Result<(), Refusal> {
        self.check_format(mapping)?;
        bundle
            .sets()
            .try_for_each(|(role, set)| self.check_document(&role, &set.sha256().hex()))?;
        let missing = self.source_ids().find(|id| {
            !bundle.sources.contains_key(*id) && !mapping.restricted_sources().contains(id)
        });
        missing.map_or(Ok(()), |id| Err(Refusal::Missing(Role::Source(id.into()))))
    }

    pub(crate) fn check_format(&self, mapping: &dyn Mapping) -> Result<(), Refusal> {
        let expected = mapping.file_name();
        if self.format == expected {
            Ok(())
        } else {
            Err(Refusal::WrongFormat { expected, found: self.format.clone() })
        }
    }

    pub(crate) fn format(&self) -> &str {
        &self.format
    }
}

impl Statement for Release {}

impl Payload for Release {
    const TYPE: &str = "application/vnd.in-toto+json";
    const PROOF_ALG: ProofAlg = ProofAlg::RELEASE;
    const MAX_LEN: usize = 1 << 20;

    fn from_payload(payload: &[u8]) -> Result<Self, FormatError> {
        // The types come first, so that a later version is named as such whatever its fields.
        let head: InToto<serde::de::IgnoredAny> = parse_json(payload).map_err(FormatError::Json)?;
        for (found, known) in
            [(head.statement_type, STATEMENT_TYPE), (head.predicate_type, PREDICATE_TYPE)]
        {
            if found != known {
                return Err(FormatError::Type(found));
            }
        }
        let InToto { subject, predicate: Predicate { name, serial, expires }, .. } =
            parse_json(payload).map_err(FormatError::Json)?;
        if !(1..=255).contains(&name.len()) || name.contains(char::is_control) {
            return Err(FormatError::Name);
        }
        let (mut format, mut subjects) = (None, BTreeMap::new());
        for Subject { name, mut digest } in subject {
            let role = Role::of_doc_id(name.as_bytes()).map_err(|_| FormatError::Subjects)?;
            let digest = digest.remove("sha256").filter(|hex| {
                hex.len() == 64 && hex.bytes().all(|digit| digit.is_ascii_hexdigit())
            });
            if role == Role::Main {
                format = Some(name);
            }
            if subjects
                .insert(role, digest.ok_or(FormatError::Subjects)?.to_ascii_lowercase())
                .is_some()
            {
                return Err(FormatError::Subjects);
            }
        }
        Ok(Self {
            name,
            serial,
            expires: time::parse(&expires)?,
            format: format.ok_or(FormatError::Subjects)?,
            subjects,
        })
    }
}

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:npamp:release:v1";
