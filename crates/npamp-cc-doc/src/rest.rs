//! Sending the rest of a snapshot with its main document, which spares a round trip.
//!
//! Each source, file and proof goes as one more proof of the main document, in the compressed form
//! that it has for any other pull. The requester takes them off before anything is verified, knows
//! each only by the digest that it computes, and pulls whatever did not come.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use npamp_crypto::{Digest, DigestAlg, ProofAlg, Registry};
use serde::{Deserialize, Serialize};

use crate::compression::Packing;
use crate::{Bundle, DocumentSet, Error, Known, Proof, Role, Selector};

/// A request for the sources and files that go with a main document.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct RestWanted {
    /// The most octets in the whole answer, unless its main document alone has more.
    room: u64,
    /// How the SHA-256 of each file that the requester has starts, in one run of hexadecimal digits.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    held: String,
}

/// The answer to a pull, with as much of the rest as fits.
#[non_exhaustive]
pub struct RestAnswer {
    /// What to send.
    pub set: Arc<DocumentSet>,
    /// The pulls that it spares, each with what would have answered it.
    pub spared: Vec<(Selector, Arc<DocumentSet>)>,
}

/// What came with a main document. Nothing here is verified.
#[derive(Debug, Default)]
pub struct Rest {
    /// By SHA-256 in hexadecimal, which was computed here.
    parts: HashMap<String, DocumentSet>,
    /// The main document's own proofs, likewise.
    shared: HashMap<String, Bytes>,
    sources: BTreeMap<String, Described>,
}

/// A source, by the SHA-256 of each part.
#[derive(Debug, Deserialize, Serialize)]
struct Described {
    #[serde(rename = "type")]
    media_type: String,
    sha256: String,
    proofs: Vec<DescribedProof>,
}

#[derive(Debug, Deserialize, Serialize)]
struct DescribedProof {
    alg: u16,
    sha256: String,
}

/// An answer that is being filled.
struct Load {
    set: DocumentSet,
    room: u64,
    /// The digests of all that it holds.
    digests: HashSet<String>,
}

impl RestWanted {
    /// For a requester that has files with these SHA-256 digests, in hexadecimal.
    pub fn new<'a>(room: u64, held: impl IntoIterator<Item = &'a str>) -> Self {
        Self { room, held: held.into_iter().filter_map(|it| it.get(..PREFIX_LEN)).collect() }
    }

    fn holds(&self, sha256: &str) -> bool {
        self.held.as_bytes().chunks_exact(PREFIX_LEN).any(|it| sha256.as_bytes().starts_with(it))
    }
}

impl Bundle {
    /// As [`select`](Self::select), with the rest if that is wanted. It has only what the peer `may_pull`.
    pub fn select_with_rest(
        &self,
        selector: &Selector,
        may_pull: impl Fn(&Selector) -> bool,
    ) -> Result<RestAnswer, Error> {
        let mut answer = RestAnswer { set: self.select(selector)?, spared: Vec::new() };
        let Some(wanted) = &selector.rest else { return Ok(answer) };
        let mut load = Load::on(&answer.set, wanted.room);
        let mut described = BTreeMap::new();
        for (id, source) in &self.sources {
            let pull = Selector::new(selector.entry.clone(), Role::Source(id.clone()));
            if may_pull(&pull)
                && let Some(description) = load.add_source(id, source, &self.main, wanted)
            {
                described.insert(id, description);
                answer.spared.push((pull, source.clone()));
            }
        }
        // A source that was left out must not come as a file.
        let roots: HashSet<_> = self.sets().map(|(_, set)| set.sha256().hex()).collect();
        let tree = self.tree.iter().filter(|_| selector.with_listing);
        for file in tree.flat_map(|tree| tree.files()).take(MAX_PROOFS + roots.len()) {
            let sha256 = file.sha256().hex();
            let pull = Selector::file(selector.entry.clone(), sha256.clone());
            let is_lacking = !roots.contains(&sha256) && !wanted.holds(&sha256);
            if is_lacking && may_pull(&pull) && load.add(vec![(sha256, file.document_packing())], 0)
            {
                answer.spared.push((pull, file.clone()));
            }
        }
        if !described.is_empty() {
            let json = serde_json::to_vec(&described).expect("strings and numbers serialize");
            load.set.push_proof(Proof::new(ProofAlg::EARLY_SOURCES, json));
        }
        Ok(RestAnswer { set: Arc::new(load.set), ..answer })
    }
}

impl Load {
    fn on(head: &DocumentSet, room: u64) -> Self {
        let digests = head.shared_proofs().map(|proof| sha256(&proof.octets)).collect();
        Self { set: head.clone(), room: room.saturating_sub(head.size()), digests }
    }

    /// Adds all of a source that the requester lacks, or none.
    fn add_source(
        &mut self,
        id: &str,
        source: &DocumentSet,
        main: &DocumentSet,
        wanted: &RestWanted,
    ) -> Option<Described> {
        if source.digest().alg() != DigestAlg::SHA256 {
            return None;
        }
        let mut described = Described {
            media_type: source.media_type().into(),
            sha256: source.sha256().hex(),
            proofs: Vec::new(),
        };
        let mut parts = Vec::new();
        if !wanted.holds(&described.sha256) {
            parts.push((described.sha256.clone(), source.document_packing()));
        }
        for (index, proof) in source.proofs().iter().enumerate() {
            let sha256 = sha256(&proof.octets);
            if main.shared_proofs().all(|shared| shared.octets != proof.octets) {
                parts.push((sha256.clone(), source.proof_packing(index)));
            }
            described.proofs.push(DescribedProof { alg: proof.alg.0, sha256 });
        }
        let described_len = serde_json::to_vec(&(id, &described)).ok()?.len();
        self.add(parts, described_len).then_some(described)
    }

    /// Adds `parts` if they fit, with `more` octets that describe them.
    fn add(&mut self, mut parts: Vec<(String, &Packing)>, more: usize) -> bool {
        parts.retain(|(sha256, _)| !self.digests.contains(sha256));
        let len = parts.iter().fold(more, |len, (_, part)| len + part.octets().len()) as u64;
        // One place stays free for the descriptions.
        if len > self.room || self.set.proofs().len() + parts.len() >= MAX_PROOFS {
            return false;
        }
        self.room -= len;
        for (sha256, part) in parts {
            self.digests.insert(sha256);
            self.set.push_packed(ProofAlg::EARLY_PART, part.clone());
        }
        true
    }
}

impl Rest {
    /// Takes the rest off the answer to a pull that wanted it. Descriptions that cannot be read spare nothing.
    pub fn split_from(answer: &DocumentSet) -> (DocumentSet, Self) {
        let (mut main, mut rest) = (answer.without_proofs(), Self::default());
        for proof in answer.proofs() {
            match proof.alg {
                ProofAlg::EARLY_PART => {
                    let part = DocumentSet::file(proof.octets.clone());
                    rest.parts.insert(part.sha256().hex(), part);
                }
                ProofAlg::EARLY_SOURCES => {
                    rest.sources = serde_json::from_slice(&proof.octets).unwrap_or_default();
                }
                _ => main.push_proof(proof.clone()),
            }
        }
        rest.shared =
            main.shared_proofs().map(|it| (sha256(&it.octets), it.octets.clone())).collect();
        (main, rest)
    }

    /// The file with this SHA-256, in hexadecimal.
    pub fn file(&self, sha256: &str) -> Option<&DocumentSet> {
        self.parts.get(sha256)
    }

    /// The source `id`, if all of it has come or is `known`, and it has no more than `limit` octets.
    pub fn source(
        &self,
        id: &str,
        doc_id: &str,
        known: Known<'_>,
        limit: u64,
    ) -> Option<DocumentSet> {
        let Described { media_type, sha256, proofs } = self.sources.get(id)?;
        let held = known.document.filter(|held| held.sha256().hex() == *sha256);
        let document = held.or(self.file(sha256))?;
        let proof = |DescribedProof { alg, sha256 }: &DescribedProof| {
            let octets = self.shared.get(sha256).or(self.file(sha256).map(DocumentSet::octets))?;
            Some(Proof::new(ProofAlg(*alg), octets.clone()))
        };
        if proofs.len() > MAX_PROOFS {
            return None;
        }
        let proofs: Vec<_> = proofs.iter().map(proof).collect::<Option<_>>()?;
        // One part may be named many times.
        let size = proofs.iter().fold(document.size(), |size, it| size + it.octets.len() as u64);
        if size > limit {
            return None;
        }
        let registry = Registry::default();
        let named =
            DocumentSet::new(doc_id, media_type, Bytes::new(), DigestAlg::SHA256, &registry);
        let set =
            named.ok()?.with_document(document.octets().clone(), document.sha256(), &registry);
        set.with_proofs(proofs).ok()
    }
}

fn sha256(octets: &[u8]) -> String {
    Digest::sha256(octets).hex()
}

/// Two digests that start alike only cost the round trip that this spares.
const PREFIX_LEN: usize = 8;
const MAX_PROOFS: usize = u8::MAX as usize;
