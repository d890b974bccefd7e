//! What to load, and how.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use npamp_cc_doc::{Limits, Mapping, Proof};
use npamp_crypto::{DigestAlg, Registry, SigningKey};

use crate::Trees;

/// Reads a main document, its sources and their proofs. It never fetches a URL.
#[derive(Clone)]
#[non_exhaustive]
pub struct Loader {
    /// The document format.
    pub mapping: Arc<dyn Mapping>,
    /// The known digests.
    pub registry: Registry,
    /// The digest that each set declares.
    pub digest: DigestAlg,
    /// Adds a standalone content digest of this kind to each set.
    pub content_digest: Option<DigestAlg>,
    /// Keys that sign each document as it is loaded.
    pub signers: Vec<SigningKey>,
    /// Further proofs of the main document.
    pub proofs: Vec<Proof>,
    /// By source id, a path to use without searching: absolute, or relative to the folder.
    pub source_files: BTreeMap<String, String>,
    /// The most octets in one document and its proofs.
    pub max_size: u64,
    /// What to do about the files that references reach.
    pub trees: Trees,
    /// A folder above the main document's, any file of which its references may reach.
    pub within: Option<PathBuf>,
    /// Lets a mapping that [carries any file](Mapping::carries_any_file) take a folder whole that has no release yet.
    pub takes_any_folder: bool,
}

impl Loader {
    /// SHA-256, only the proofs that are in the folder, and the tree of its release.
    pub fn new(mapping: impl Mapping) -> Self {
        Self::shared(Arc::new(mapping))
    }

    /// As [`new`](Self::new), for a mapping chosen at run time.
    pub fn shared(mapping: Arc<dyn Mapping>) -> Self {
        Self {
            mapping,
            registry: Registry::default(),
            digest: DigestAlg::SHA256,
            content_digest: None,
            signers: Vec::new(),
            proofs: Vec::new(),
            source_files: BTreeMap::new(),
            max_size: Limits::default().set_size,
            trees: Trees::Released,
            within: None,
            takes_any_folder: false,
        }
    }

    /// The most octets in the files of one tree.
    pub fn max_tree_size(&self) -> u64 {
        crate::tree::max_tree_size(self.max_size)
    }
}
