//! `npamp/index.json`, which tells a consumer what a web host has. It is a hint, and proves nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use data_encoding::BASE64;
use npamp_cc_doc::{Bundle, DocumentSet, Proof, Role, parse_json};
use npamp_crypto::{DigestAlg, ProofAlg, Registry};
use npamp_model::path::{PathFault, check_path};
use npamp_model::{Format, Listing, is_sha256_hex, versioned};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

/// An export's documents and their proofs.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Index {
    mapping: String,
    documents: BTreeMap<Role, Indexed>,
    tree: Option<Object>,
    /// The plain copies of proofs, so that the next export can remove those that it does not have.
    pub(crate) proof_files: BTreeSet<String>,
    /// The plain copies of documents that neither `documents` nor the listing names, for the same reason.
    pub(crate) other_copies: BTreeSet<String>,
    /// Whether it was written in the publisher's own folder, whose files no other export may replace.
    pub in_place: bool,
}

/// One document of an [`Index`].
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Indexed {
    /// Its octets.
    pub object: Object,
    /// The path of its plain copy.
    pub path: String,
    media_type: String,
    proofs: Vec<Proof>,
}

/// Octets that a host has under their digest.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// In lowercase hexadecimal.
    pub sha256: String,
    /// In octets.
    pub size: u64,
}

/// Why an index is refused.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum IndexError {
    #[error(transparent)]
    Unreadable(#[from] versioned::Error),
    #[error("it passes the size limit of {} octets", Index::MAX_LEN)]
    TooLarge,
    #[error(
        "it must have one main document, and at most {} sources, each once",
        Bundle::MAX_SOURCES
    )]
    Documents,
    #[error("it has a path that is refused, since {0}")]
    Path(PathFault),
    #[error("a digest is not SHA-256 in lowercase hexadecimal")]
    Digest,
    #[error("a proof is absent or not base64, or a document has more than 255")]
    Proof,
    #[error("its listing passes the size limit of {} octets", Listing::MAX_LEN)]
    Listing,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Json {
    mapping: String,
    documents: Vec<DocumentJson>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tree: Option<Object>,
    /// Each different one once.
    proofs: Vec<ProofJson>,
    #[serde(default)]
    proof_files: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    other_copies: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    in_place: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct DocumentJson {
    role: RoleJson,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    path: String,
    media_type: String,
    sha256: String,
    size: u64,
    /// Positions in the index's `proofs`.
    proofs: Vec<u32>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum RoleJson {
    Main,
    Source,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct ProofJson {
    proof_alg: u16,
    base64: String,
}

impl Index {
    /// Where it is, below an export's folder.
    pub const PATH: &str = "npamp/index.json";
    /// The most octets in one.
    pub const MAX_LEN: usize = 16 << 20;

    /// `paths` has the plain copy of each document of `bundle`.
    pub(crate) fn new(
        mapping: &dyn Format,
        bundle: &Bundle,
        paths: &BTreeMap<Role, String>,
    ) -> Self {
        let indexed = |(role, set): (Role, &Arc<DocumentSet>)| {
            let (object, path) = (Object::of(set), paths[&role].clone());
            let (media_type, proofs) = (set.media_type().into(), set.proofs().to_vec());
            (role, Indexed { object, path, media_type, proofs })
        };
        Self {
            mapping: mapping.name().into(),
            documents: bundle.sets().map(indexed).collect(),
            tree: bundle
                .tree
                .as_ref()
                .map(|tree| Object::new(tree.listing_sha256(), tree.listing().len() as u64)),
            proof_files: BTreeSet::new(),
            other_copies: BTreeSet::new(),
            in_place: false,
        }
    }

    /// Parses and checks one.
    pub fn from_json(json: &[u8]) -> Result<Self, IndexError> {
        if json.len() > Self::MAX_LEN {
            return Err(IndexError::TooLarge);
        }
        let json: Json = versioned::read(json, VERSION)?;
        if json.documents.len() > Bundle::MAX_SOURCES + 1 {
            return Err(IndexError::Documents);
        }
        let proofs = json.proofs.iter().map(ProofJson::read).collect::<Result<Vec<_>, _>>()?;
        let mut documents = BTreeMap::new();
        for document in json.documents {
            let role = document.role()?;
            if documents.insert(role, document.read(&proofs)?).is_some() {
                return Err(IndexError::Documents);
            }
        }
        if !documents.contains_key(&Role::Main) {
            return Err(IndexError::Documents);
        }
        if let Some(listing) = &json.tree {
            listing.check()?;
            if listing.size > Listing::MAX_LEN as u64 {
                return Err(IndexError::Listing);
            }
        }
        Ok(Self {
            mapping: json.mapping,
            documents,
            tree: json.tree,
            proof_files: json.proof_files,
            other_copies: json.other_copies,
            in_place: json.in_place,
        })
    }

    /// Whether `json` is a whole JSON object that does not claim to be an index of any version.
    pub fn is_other_json(json: &[u8]) -> bool {
        let members = parse_json::<BTreeMap<String, IgnoredAny>>(json);
        members.is_ok_and(|members| {
            !members.contains_key("version") || !members.contains_key("mapping")
        })
    }

    /// The index as a file.
    pub fn to_json(&self) -> Vec<u8> {
        let mut positions = BTreeMap::new();
        let mut proofs = Vec::new();
        let mut position = |proof: &Proof| {
            *positions.entry((proof.alg, proof.octets.clone())).or_insert_with(|| {
                proofs.push(ProofJson {
                    proof_alg: proof.alg.0,
                    base64: BASE64.encode(&proof.octets),
                });
                proofs.len() as u32 - 1
            })
        };
        let mut documents = Vec::new();
        for (role, indexed) in &self.documents {
            documents.push(DocumentJson {
                role: if *role == Role::Main { RoleJson::Main } else { RoleJson::Source },
                id: if let Role::Source(id) = role { Some(id.clone()) } else { None },
                path: indexed.path.clone(),
                media_type: indexed.media_type.clone(),
                sha256: indexed.object.sha256.clone(),
                size: indexed.object.size,
                proofs: indexed.proofs.iter().map(&mut position).collect(),
            });
        }
        let json = Json {
            mapping: self.mapping.clone(),
            documents,
            tree: self.tree.clone(),
            proofs,
            proof_files: self.proof_files.clone(),
            other_copies: self.other_copies.clone(),
            in_place: self.in_place,
        };
        versioned::write(&json, VERSION)
    }

    /// The name of the documents' mapping.
    pub fn mapping(&self) -> &str {
        &self.mapping
    }

    /// The main document.
    pub fn main(&self) -> &Indexed {
        &self.documents[&Role::Main]
    }

    /// The document in `role`.
    pub fn document(&self, role: &Role) -> Option<&Indexed> {
        self.documents.get(role)
    }

    /// The octets of the main document and every source, as it states them.
    pub fn size(&self) -> u64 {
        self.documents.values().map(|indexed| indexed.object.size).fold(0, u64::saturating_add)
    }

    /// Each document, the main one first.
    pub fn documents(&self) -> impl Iterator<Item = (&Role, &Indexed)> {
        self.documents.iter()
    }

    /// The listing of the tree, if there is one.
    pub fn tree(&self) -> Option<&Object> {
        self.tree.as_ref()
    }
}

impl Indexed {
    /// Its proofs, which are **not** verified.
    pub fn proofs(&self) -> &[Proof] {
        &self.proofs
    }

    /// The octets of the document and its proofs together.
    pub fn set_size(&self) -> u64 {
        self.proofs
            .iter()
            .map(|proof| proof.octets.len() as u64)
            .fold(self.object.size, u64::saturating_add)
    }

    /// The set of these octets with the index's proofs, which are **not** verified.
    pub fn to_set(&self, doc_id: &str, octets: Bytes) -> Result<DocumentSet, npamp_cc_doc::Error> {
        DocumentSet::new(doc_id, &self.media_type, octets, DigestAlg::SHA256, &Registry::default())?
            .with_proofs(self.proofs.iter().cloned())
    }
}

impl Object {
    /// The object with this digest, which must be lowercase hexadecimal.
    pub fn new(sha256: String, size: u64) -> Self {
        Self { sha256, size }
    }

    /// The one that holds the octets of `set`.
    pub fn of(set: &DocumentSet) -> Self {
        Self::new(set.sha256().hex(), set.octets().len() as u64)
    }

    /// Where it is, below an export's folder.
    pub fn path(&self) -> String {
        format!("{OBJECTS}/{}", self.sha256)
    }

    /// Whether `path` is that of an object.
    pub fn is_path(path: &str) -> bool {
        path.rsplit_once('/').is_some_and(|(dir, name)| dir == OBJECTS && is_sha256_hex(name))
    }

    fn check(&self) -> Result<(), IndexError> {
        if is_sha256_hex(&self.sha256) { Ok(()) } else { Err(IndexError::Digest) }
    }
}

impl DocumentJson {
    fn role(&self) -> Result<Role, IndexError> {
        match (&self.role, &self.id) {
            (RoleJson::Main, None) => Ok(Role::Main),
            (RoleJson::Source, Some(id)) if !id.is_empty() => Ok(Role::Source(id.clone())),
            _ => Err(IndexError::Documents),
        }
    }

    fn read(self, all: &[Proof]) -> Result<Indexed, IndexError> {
        check_path(&self.path).map_err(IndexError::Path)?;
        let object = Object::new(self.sha256, self.size);
        object.check()?;
        if self.proofs.len() > usize::from(u8::MAX) {
            return Err(IndexError::Proof);
        }
        let proofs = self.proofs.iter().map(|&position| all.get(position as usize).cloned());
        let proofs = proofs.collect::<Option<_>>().ok_or(IndexError::Proof)?;
        Ok(Indexed { object, path: self.path, media_type: self.media_type, proofs })
    }
}

impl ProofJson {
    fn read(&self) -> Result<Proof, IndexError> {
        let octets = BASE64.decode(self.base64.as_bytes()).map_err(|_| IndexError::Proof)?;
        Ok(Proof::new(ProofAlg(self.proof_alg), octets))
    }
}

pub(crate) const OBJECTS: &str = "npamp/sha256";
const VERSION: u32 = 1;
