//! What to load, and how.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Limits, Proof, Role};
use npamp_crypto::{DigestAlg, Registry, SigningKey};
use npamp_model::Format;

use crate::{Cause, Error};

/// Reads a main document, its sources and their proofs. It never fetches a URL.
#[derive(Clone)]
#[non_exhaustive]
pub struct Loader {
    /// The document format.
    pub mapping: Arc<dyn Format>,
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
    /// Lets a mapping that [carries any file](npamp_model::Format::carries_any_file) take a folder whole that has no release yet.
    pub takes_any_folder: bool,
}

impl Loader {
    /// SHA-256, only the proofs that are in the folder, and the tree of its release.
    pub fn new(mapping: impl Format) -> Self {
        Self::shared(Arc::new(mapping))
    }

    /// As [`new`](Self::new), for a mapping chosen at run time.
    pub fn shared(mapping: Arc<dyn Format>) -> Self {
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
        // As much as a consumer takes in a bundle.
        self.max_size.saturating_mul(4).max(512 << 20)
    }

    /// A document with no proofs yet, which messages call `shown`.
    pub(crate) fn set(
        &self,
        role: &Role,
        media_type: &str,
        octets: Bytes,
        shown: &str,
    ) -> Result<DocumentSet, Error> {
        DocumentSet::new(
            &self.mapping.doc_id(role),
            media_type,
            octets,
            self.digest,
            &self.registry,
        )
        .map_err(|error| Cause::Set(error).about(shown))
    }

    pub(crate) fn signatures(&self, set: &DocumentSet, shown: &str) -> Result<Vec<Proof>, Error> {
        let signatures = self.signers.iter().map(|key| Proof::signature(key, set.octets()));
        signatures
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::Key { path: shown.into(), cause })
    }

    /// `set` with `proofs`, and then those that need no key.
    pub(crate) fn prove(
        &self,
        role: &Role,
        set: DocumentSet,
        mut proofs: Vec<Proof>,
        shown: &str,
    ) -> Result<DocumentSet, Error> {
        let digest = self.content_digest.and_then(|alg| self.registry.digest(alg, set.octets()));
        proofs.extend(digest.as_ref().map(Proof::content_digest));
        if *role == Role::Main {
            proofs.extend_from_slice(&self.proofs);
        }
        set.with_proofs(proofs).map_err(|error| Cause::Set(error).about(shown))
    }
}

/// What a [`Loader`] does about the files that references reach.
///
/// In a folder that npamp stored, they are those of its listing, whichever is chosen but the first.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Trees {
    /// Nothing.
    Ignored,
    /// Reads those that the release lists. Without a release, it follows the references.
    Released,
    /// As [`Released`](Self::Released), and follows the references too, to see that none leaves the listing.
    Checked,
    /// Follows the references whatever the release says, for the next release.
    Crawled,
}

impl Trees {
    /// Whether references are followed even where a listing names the files.
    pub(crate) fn follows_references(self) -> bool {
        matches!(self, Self::Checked | Self::Crawled)
    }
}
