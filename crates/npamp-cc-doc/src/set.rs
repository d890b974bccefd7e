use std::fmt;
use std::sync::OnceLock;

use bytes::Bytes;
use npamp_crypto::{Digest, DigestAlg, ProofAlg, PublicKey, Registry, SigningKey};

use crate::compression::Packing;
use crate::{BindingFault, Effort, Error};

/// A document, its digest and its detached proofs. It is an immutable snapshot.
///
/// The digest was computed from these octets, here. The proofs are carried but **not verified**.
#[derive(Clone)]
pub struct DocumentSet {
    pub(crate) doc_id: Bytes,
    pub(crate) media_type: String,
    pub(crate) octets: Bytes,
    pub(crate) digest: Digest,
    pub(crate) proofs: Vec<Proof>,
    /// Only our own SHA-256 ever fills this, since releases are checked against it.
    sha256: OnceLock<Box<Digest>>,
    proofs_sha256: OnceLock<Box<Digest>>,
    /// One for the document, then one for each proof.
    packings: Vec<Packing>,
}

impl DocumentSet {
    /// Hashes a document, once for every transfer of it.
    pub fn new(
        doc_id: &str,
        media_type: &str,
        octets: Bytes,
        alg: DigestAlg,
        registry: &Registry,
    ) -> Result<Self, Error> {
        if !(1..=255).contains(&doc_id.len()) {
            return Err(BindingFault::DocId.into());
        }
        if !(1..=255).contains(&media_type.len()) {
            return Err(BindingFault::MediaType.into());
        }
        let digest = registry.digest(alg, &octets).ok_or(BindingFault::DigestAlg(alg))?;
        let doc_id = Bytes::copy_from_slice(doc_id.as_bytes());
        Ok(Self::hashed(doc_id, media_type.to_owned(), octets, digest, registry))
    }

    /// A file of a [`Tree`](crate::Tree), whose `doc_id` is `sha256/<hex>`.
    pub fn file(octets: Bytes) -> Self {
        let sha256 = Digest::sha256(&octets);
        Self::file_with_digest(octets, sha256)
    }

    pub(crate) fn to_file(&self) -> Self {
        Self::file_with_digest(self.octets.clone(), self.sha256())
    }

    fn file_with_digest(octets: Bytes, sha256: Digest) -> Self {
        Self {
            doc_id: format!("sha256/{}", sha256.hex()).into(),
            media_type: "application/octet-stream".into(),
            packings: vec![Packing::new(octets.clone())],
            octets,
            digest: sha256.clone(),
            proofs: Vec::new(),
            sha256: Box::new(sha256).into(),
            proofs_sha256: OnceLock::new(),
        }
    }

    /// A set without proofs. A hasher of `registry` has computed `digest` from `octets`.
    pub(crate) fn hashed(
        doc_id: Bytes,
        media_type: String,
        octets: Bytes,
        digest: Digest,
        registry: &Registry,
    ) -> Self {
        let sha256 = if registry.is_own_sha256(digest.alg()) {
            OnceLock::from(Box::new(digest.clone()))
        } else {
            OnceLock::new()
        };
        Self {
            doc_id,
            media_type,
            packings: vec![Packing::new(octets.clone())],
            octets,
            digest,
            proofs: Vec::new(),
            sha256,
            proofs_sha256: OnceLock::new(),
        }
    }

    /// As [`hashed`](Self::hashed), under this set's names.
    pub(crate) fn with_document(&self, octets: Bytes, digest: Digest, registry: &Registry) -> Self {
        Self::hashed(self.doc_id.clone(), self.media_type.clone(), octets, digest, registry)
    }

    /// Adds the proofs that the set does not have yet, up to 255 in all.
    pub fn with_proofs(mut self, proofs: impl IntoIterator<Item = Proof>) -> Result<Self, Error> {
        for proof in proofs {
            if !self.proofs.contains(&proof) {
                self.push_proof(proof);
            }
            if self.proofs.len() > 255 {
                return Err(BindingFault::TooManyProofs.into());
            }
        }
        Ok(self)
    }

    /// The same document with no proofs. It shares the octets, and hashes nothing.
    pub fn without_proofs(&self) -> Self {
        Self {
            doc_id: self.doc_id.clone(),
            media_type: self.media_type.clone(),
            octets: self.octets.clone(),
            digest: self.digest.clone(),
            proofs: Vec::new(),
            sha256: self.sha256.clone(),
            proofs_sha256: OnceLock::new(),
            packings: vec![self.document_packing().clone()],
        }
    }

    /// Compresses the document and each proof, for every later transfer to a peer that asks for that.
    ///
    /// It blocks. The result takes at most 7/8 of the set's size, and clones of the set share it.
    pub fn compress(&self, effort: Effort) {
        self.packings.iter().for_each(|packing| packing.pack(effort));
    }

    /// How many octets [`compress`](Self::compress) has yet to read.
    pub fn left_to_compress(&self, effort: Effort) -> usize {
        self.packings.iter().map(|packing| packing.work_left(effort)).sum()
    }

    pub(crate) fn push_proof(&mut self, proof: Proof) {
        self.push_packed(proof.alg, Packing::new(proof.octets));
    }

    /// Adds a proof of `other`, and shares its compressed form.
    pub(crate) fn push_proof_of(&mut self, other: &Self, index: usize) {
        self.push_packed(other.proofs[index].alg, other.proof_packing(index).clone());
    }

    pub(crate) fn push_packed(&mut self, alg: ProofAlg, packing: Packing) {
        self.proofs.push(Proof::new(alg, packing.octets().clone()));
        self.packings.push(packing);
        self.proofs_sha256 = OnceLock::new();
    }

    pub(crate) fn document_packing(&self) -> &Packing {
        &self.packings[0]
    }

    pub(crate) fn proof_packing(&self, index: usize) -> &Packing {
        &self.packings[index + 1]
    }

    /// The proofs that a source may have in common with this main document.
    pub(crate) fn shared_proofs(&self) -> impl Iterator<Item = &Proof> {
        self.proofs.iter().filter(|proof| proof.alg != ProofAlg::TREE_LISTING)
    }

    pub(crate) fn proofs_sha256(&self) -> &Digest {
        self.proofs_sha256.get_or_init(|| Box::new(digest_of(self.shared_proofs())))
    }

    /// The producer's identifier for the document.
    pub fn doc_id(&self) -> &[u8] {
        &self.doc_id
    }

    /// The media type that the producer declared.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The document.
    pub fn octets(&self) -> &Bytes {
        &self.octets
    }

    /// The document's digest.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// The document's SHA-256 digest, whatever a registry calls by that name.
    ///
    /// It costs one more pass over the document, unless our own SHA-256 made the set's digest.
    pub fn sha256(&self) -> Digest {
        Digest::clone(self.sha256.get_or_init(|| Box::new(Digest::sha256(&self.octets))))
    }

    /// The proofs, by `proof_index`.
    pub fn proofs(&self) -> &[Proof] {
        &self.proofs
    }

    /// The octets of the document and its proofs together.
    pub fn size(&self) -> u64 {
        self.proofs.iter().fold(self.octets.len(), |size, proof| size + proof.octets.len()) as u64
    }
}

impl PartialEq for DocumentSet {
    fn eq(&self, other: &Self) -> bool {
        let Self { doc_id, media_type, octets, digest, proofs, .. } = self;
        *doc_id == other.doc_id
            && *media_type == other.media_type
            && *octets == other.octets
            && *digest == other.digest
            && *proofs == other.proofs
    }
}

impl Eq for DocumentSet {}

impl fmt::Debug for DocumentSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DocumentSet")
            .field("doc_id", &self.doc_id)
            .field("digest", &self.digest)
            .field("proofs", &self.proofs.len())
            .finish_non_exhaustive()
    }
}

/// A detached proof.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Proof {
    /// Its kind.
    pub alg: ProofAlg,
    /// Its octets.
    pub octets: Bytes,
}

impl Proof {
    /// A proof of any kind.
    pub fn new(alg: ProofAlg, octets: impl Into<Bytes>) -> Self {
        Self { alg, octets: octets.into() }
    }

    /// A raw signature over `document`.
    pub fn signature(key: &SigningKey, document: &[u8]) -> Result<Self, npamp_crypto::Error> {
        Ok(Self::new(key.alg().proof_alg(), key.sign_document(document)?))
    }

    /// A signer's key, for consumers that know it only by its handle.
    pub fn public_key(key: &PublicKey) -> Self {
        Self::new(ProofAlg::PUBLIC_KEY, key.to_der())
    }

    /// A standalone content digest.
    pub fn content_digest(digest: &Digest) -> Self {
        Self::new(
            ProofAlg::CONTENT_DIGEST,
            [&digest.alg().0.to_be_bytes(), digest.octets()].concat(),
        )
    }
}

/// The SHA-256 of each proof's SHA-256 in turn. It leaves out `proof_alg`, which varies by generation.
fn digest_of<'a>(proofs: impl Iterator<Item = &'a Proof>) -> Digest {
    let mut digests = Vec::new();
    for proof in proofs {
        digests.extend_from_slice(Digest::sha256(&proof.octets).octets());
    }
    Digest::sha256(&digests)
}

#[cfg(test)]
mod tests {
    use npamp_bridge::{Envelope, Message, MessageKind, ProtocolId};
    use npamp_wire::Tlv;

    use super::*;
    use crate::{Assembly, Binding, BindingTag, Part};

    fn assembled(set: &DocumentSet) -> DocumentSet {
        let binding = Binding {
            part: Part::Document,
            doc_id: set.doc_id.clone(),
            media_type: set.media_type.clone(),
            digest_alg: set.digest.alg(),
            digest: set.digest.octets().to_vec().into(),
            proof_count: 0,
        };
        let tag = BindingTag::new(0x1D0C).unwrap();
        let mut body = Vec::new();
        Tlv::put(&mut body, tag.tag(), &binding.encode().unwrap()).unwrap();
        body.extend_from_slice(&set.octets);
        let envelope = Envelope::new(ProtocolId(0x42), MessageKind::Response, [1; 16].into(), "");
        let mut assembly = Assembly::new(tag, Registry::default());
        assembly.push(Message::new(envelope, body.into())).unwrap().unwrap()
    }

    #[test]
    fn our_own_sha256_is_not_computed_again() {
        for (alg, known) in [(DigestAlg::SHA256, true), (DigestAlg::SHA3_256, false)] {
            let set = DocumentSet::new("d", "a/b", "{}".into(), alg, &Registry::default()).unwrap();
            let received = assembled(&set);
            assert_eq!(set.sha256.get().is_some(), known);
            assert_eq!(received.sha256.get().is_some(), known);

            assert_eq!(set.sha256(), Digest::sha256(b"{}"));
            assert_eq!(set, received, "having computed it makes no difference");
        }
    }

    #[test]
    fn sets_that_differ_in_any_part_are_unequal() {
        let set =
            DocumentSet::new("d", "a/b", "{}".into(), DigestAlg::SHA256, &Registry::default())
                .unwrap();
        for other in [
            DocumentSet { doc_id: "e".into(), ..set.clone() },
            DocumentSet { media_type: "a/c".into(), ..set.clone() },
            DocumentSet { octets: "[]".into(), ..set.clone() },
            DocumentSet { digest: Digest::sha256(b"[]"), ..set.clone() },
            DocumentSet { proofs: vec![Proof::new(ProofAlg(1), "")], ..set.clone() },
        ] {
            assert_ne!(set, other);
        }
    }
}
