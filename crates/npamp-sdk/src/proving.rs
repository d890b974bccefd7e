use npamp_cc_doc::Proof;
use npamp_crypto::{DigestAlg, SigningKey};
use npamp_store::Loader;

use crate::{Result, Settings, keys};

/// The proofs that a producer adds, as it loads a folder, to those that lie there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proving {
    /// Keys that sign each document.
    pub signers: Vec<SigningKey>,
    /// The digest that binds a document to its proofs.
    pub digest: DigestAlg,
    /// Adds a standalone content digest of this kind.
    pub content_digest: Option<DigestAlg>,
    /// Further proofs of the main document.
    pub proofs: Vec<Proof>,
}

impl Default for Proving {
    fn default() -> Self {
        Self {
            signers: Vec::new(),
            digest: DigestAlg::SHA256,
            content_digest: None,
            proofs: Vec::new(),
        }
    }
}

impl Proving {
    pub(crate) fn apply(&self, mut loader: Loader, settings: &Settings) -> Result<Loader> {
        keys::check_signers(&self.signers, settings)?;
        loader.signers = self.signers.clone();
        loader.digest = self.digest;
        loader.content_digest = self.content_digest;
        loader.proofs = self.proofs.clone();
        Ok(loader)
    }
}
