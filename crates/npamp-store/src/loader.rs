//! What to load, and how.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{Limits, Mapping, Proof};
use npamp_crypto::{DigestAlg, Registry, SigningKey};

use crate::tree::Tree;
use crate::{Error, Files, Folder, Loaded, reading};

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
}

impl Loader {
    /// SHA-256, and only the proofs that are in the folder.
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
        }
    }

    /// Loads a main document, or the folder that holds one.
    pub fn load_path(&self, path: &Path) -> Result<Loaded, Error> {
        let (folder, main) = Folder::holding(path)?;
        let load = || self.load(&mut Folder::new(folder.root()), main.as_deref());
        match load() {
            // A write is usually over at once.
            Err(Error::Unstable(_)) => load(),
            outcome => outcome,
        }
    }

    /// Loads the file `main` at the top of `files`, or the one with the mapping's file name.
    pub fn load(&self, files: &mut dyn Files, main: Option<&str>) -> Result<Loaded, Error> {
        let named = self.source_files.values().map(String::as_str).chain(main).collect();
        let mut tree = Tree::new(files, named);
        let outcome = reading::read(self, &mut tree, main.unwrap_or(self.mapping.file_name()));
        // A change explains any other failure, so it is reported first.
        tree.check_unchanged()?;
        outcome
    }
}
