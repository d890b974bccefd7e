//! A main document with its sources, and the files that their references reach.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use npamp_crypto::{Digest, ProofAlg};

use crate::abridgement::abridge;
use crate::compression::Packing;
use crate::{BindingFault, DocumentSet, Error, Role, Selector};

/// A main document and its sources, each a set of its own (MAP §5). Clones share the octets.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Bundle {
    /// The main document.
    pub main: Arc<DocumentSet>,
    /// The sources, by id.
    pub sources: BTreeMap<String, Arc<DocumentSet>>,
    /// The files that references reach, if there are any and they were asked for.
    pub tree: Option<Arc<Tree>>,
}

impl Bundle {
    /// The most sources that are loaded or fetched with one document.
    pub const MAX_SOURCES: usize = 256;

    /// A main document without sources.
    pub fn new(main: impl Into<Arc<DocumentSet>>) -> Self {
        Self { main: main.into(), sources: BTreeMap::new(), tree: None }
    }

    /// The set in `role`, or the only source for `None`. Otherwise NotDelivered.
    pub fn get(&self, role: Option<&Role>) -> Result<&Arc<DocumentSet>, Error> {
        match (role, self.sources.values().next()) {
            (Some(Role::Main), _) => Ok(&self.main),
            (Some(role @ Role::Source(id)), _) => self
                .sources
                .get(id)
                .ok_or_else(|| Error::not_delivered(format!("{role} is not served here"))),
            (None, Some(only)) if self.sources.len() == 1 => Ok(only),
            (None, _) => Err(Error::not_delivered(format!(
                "{} sources are served here; name one",
                self.sources.len()
            ))),
        }
    }

    /// The set that answers a pull.
    pub fn select(&self, selector: &Selector) -> Result<Arc<DocumentSet>, Error> {
        if let Some(sha256) = &selector.file {
            let file = self.tree.as_ref().and_then(|tree| tree.get(sha256));
            return file
                .cloned()
                .ok_or_else(|| Error::not_delivered("no such file is served here"));
        }
        match &self.tree {
            Some(tree) if selector.with_listing => Ok(Arc::new(tree.attach_to(&self.main)?)),
            _ => Ok(abridge(self.get(selector.role.as_ref())?, &self.main, selector)),
        }
    }

    /// Every set with its role, the main document first.
    pub fn sets(&self) -> impl Iterator<Item = (Role, &Arc<DocumentSet>)> {
        let sources = self.sources.iter().map(|(id, set)| (Role::Source(id.clone()), set));
        [(Role::Main, &self.main)].into_iter().chain(sources)
    }

    /// The octets of every document and proof, and of the tree.
    pub fn size(&self) -> u64 {
        let tree = self.tree.as_ref().map_or(0, |tree| tree.size());
        self.sets().map(|(_, set)| set.size()).sum::<u64>() + tree
    }
}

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
