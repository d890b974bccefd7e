use std::fmt;

use bytes::Bytes;
use npamp_crypto::{Digest, DigestAlg, ProofAlg, PublicKey, Registry, SigningKey};

use crate::{BindingFault, Error};

/// A document, its digest and its detached proofs. It is an immutable snapshot.
///
/// The digest was computed from these octets, here. The proofs are carried but **not verified**.
#[derive(Clone, Eq, PartialEq)]
pub struct DocumentSet {
    pub(crate) doc_id: Bytes,
    pub(crate) media_type: String,
    pub(crate) octets: Bytes,
    pub(crate) digest: Digest,
    pub(crate) proofs: Vec<Proof>,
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
        Ok(Self { doc_id, media_type: media_type.to_owned(), octets, digest, proofs: Vec::new() })
    }

    /// Adds the proofs that the set does not have yet, up to 255 in all.
    pub fn with_proofs(mut self, proofs: impl IntoIterator<Item = Proof>) -> Result<Self, Error> {
        for proof in proofs {
            if !self.proofs.contains(&proof) {
                self.proofs.push(proof);
            }
            if self.proofs.len() > 255 {
                return Err(BindingFault::TooManyProofs.into());
            }
        }
        Ok(self)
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

    /// The document's SHA-256 digest, which is computed only if the set has another kind.
    pub fn sha256(&self) -> Digest {
        match (self.digest.alg(), self.digest.name()) {
            (DigestAlg::SHA256, "sha256") => self.digest.clone(),
            _ => Digest::sha256(&self.octets),
        }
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
