use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use npamp_crypto::{Digest, ProofAlg};

use crate::compression::Packing;
use crate::{BindingFault, DocumentSet, Error};

/// The files that a bundle's references reach, and the listing that gives their paths.
///
/// Each file is a set of its own, named by its digest. Nothing here is verified.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Tree {
    listing: Packing,
    /// By SHA-256 in hexadecimal, which was computed here.
    files: BTreeMap<String, Arc<DocumentSet>>,
    size: u64,
}

impl Tree {
    /// A listing, with none of its files yet.
    pub fn new(listing: Bytes) -> Self {
        Self { size: listing.len() as u64, listing: Packing::new(listing), files: BTreeMap::new() }
    }

    /// Takes the listing off a main document that came with one.
    pub fn split_from(main: DocumentSet) -> Result<(DocumentSet, Option<Self>), Error> {
        let (listings, others): (Vec<_>, Vec<_>) =
            main.proofs().iter().cloned().partition(|proof| proof.alg == ProofAlg::TREE_LISTING);
        match &listings[..] {
            [] => Ok((main, None)),
            [only] => Ok((
                main.without_proofs().with_proofs(others)?,
                Some(Self::new(only.octets.clone())),
            )),
            _ => Err(Error::not_delivered("the main document came with several listings")),
        }
    }

    /// `main` with the listing as one more proof, in place of any that claims to be one.
    pub fn attach_to(&self, main: &DocumentSet) -> Result<DocumentSet, Error> {
        let mut attached = main.without_proofs();
        for (index, proof) in main.proofs().iter().enumerate() {
            if proof.alg != ProofAlg::TREE_LISTING {
                attached.push_proof_of(main, index);
            }
        }
        if attached.proofs().len() == usize::from(u8::MAX) {
            return Err(BindingFault::TooManyProofs.into());
        }
        attached.push_packed(ProofAlg::TREE_LISTING, self.listing.clone());
        Ok(attached)
    }

    /// Adds a document as a file. It hashes nothing that the set has hashed.
    pub fn insert(&mut self, document: &DocumentSet) {
        let file = document.to_file();
        let len = file.octets().len() as u64;
        if self.files.insert(file.sha256().hex(), Arc::new(file)).is_none() {
            self.size += len;
        }
    }

    /// Removes the file with this SHA-256, in hexadecimal.
    pub fn remove(&mut self, sha256: &str) {
        if let Some(file) = self.files.remove(sha256) {
            self.size -= file.octets().len() as u64;
        }
    }

    /// The listing's octets.
    pub fn listing(&self) -> &Bytes {
        self.listing.octets()
    }

    /// The listing's SHA-256 in hexadecimal, which a release names.
    pub fn listing_sha256(&self) -> String {
        Digest::sha256(self.listing()).hex()
    }

    /// The file with this SHA-256, in hexadecimal.
    pub fn get(&self, sha256: &str) -> Option<&Arc<DocumentSet>> {
        self.files.get(sha256)
    }

    /// Each different file.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &Arc<DocumentSet>> {
        self.files.values()
    }

    /// The octets of the listing and of each different file.
    pub fn size(&self) -> u64 {
        self.size
    }
}
