//! A local folder as an origin.

use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{DocumentSet, Mapping, Role};
use npamp_origin::{Head, Held};
use npamp_store::{Finding, Loaded, Loader};
use npamp_trust::{Policy, Refusal, TrustedKey, explain_resave};

use super::Reached;
use crate::report::Via;
use crate::{Error, Misuse, Result, Settings};

/// What a folder held at one moment.
pub(crate) struct LocalFolder {
    mapping: Arc<dyn Mapping>,
    pub(crate) loaded: Loaded,
    /// The keys with which to tell how a file changed.
    policy: Policy,
}

impl LocalFolder {
    /// Reads the folder at `path`. It blocks.
    pub(crate) fn read(path: &Path, policy: &Policy, settings: &Settings) -> Result<Self> {
        let loader = settings.loader_for(path)?;
        let loaded = loader.load_path(path)?;
        check_named_file(path, &loader, &loaded)?;
        Self::new(&loader, loaded, policy)
    }

    /// With no trusted author, all there is to check is that the files agree with their proofs.
    pub(crate) fn new(loader: &Loader, loaded: Loaded, policy: &Policy) -> Result<Self> {
        if !policy.checks_authors() {
            Error::if_altered(loaded.stale())?;
        }
        // Nothing tells which of two files the publisher meant, unless a release lists one.
        if loaded.release.is_none() {
            Error::if_ambiguous(&loaded)?;
        }
        Ok(Self { mapping: loader.mapping.clone(), loaded, policy: policy.clone() })
    }

    /// Adds which file changed, and whether saving it again accounts for that.
    pub(crate) fn explain(&self, refusal: Refusal) -> Error {
        let mut causes = self.loaded.stale();
        if causes.is_empty() {
            for (role, set) in self.loaded.bundle.sets() {
                let file = &self.loaded.files[&role];
                let cause = explain_resave(set.octets(), |old| self.was_signed(old, set));
                causes.extend(cause.map(|cause| format!("since {file} was signed, {cause}")));
            }
        }
        if causes.is_empty() {
            return refusal.into();
        }
        Error::Altered { refusal: Some(Box::new(refusal)), causes }
    }

    /// Whether one of the first signatures of `set` is a trusted key's over `octets`.
    fn was_signed(&self, octets: &[u8], set: &DocumentSet) -> bool {
        let signatures =
            set.proofs().iter().filter(|proof| proof.alg.key_alg(proof.octets.len()).is_some());
        signatures.take(SIGNATURES_TO_EXPLAIN).any(|signature| {
            self.policy.keys().iter().any(|trusted| match trusted {
                TrustedKey::Key(key) => key.verify(octets, &signature.octets),
                TrustedKey::Handle(_) => false,
            })
        })
    }
}

impl npamp_origin::Origin for LocalFolder {
    type Error = Error;

    fn mapping(&self) -> &Arc<dyn Mapping> {
        &self.mapping
    }

    async fn pull(&self, role: Role) -> Result<Arc<DocumentSet>> {
        Ok(self.loaded.bundle.get(Some(&role))?.clone())
    }

    async fn pull_head(&self, _: &Held) -> Result<Head> {
        Error::if_tree_is_lost(&self.loaded)?;
        // Its files are at hand, and the policy keeps only those that are listed.
        let tree = self.loaded.bundle.tree.as_deref().cloned();
        Ok(Head { main: self.loaded.bundle.main.clone(), tree })
    }

    async fn pull_source(&self, id: &str, _: &Held) -> Result<Option<Arc<DocumentSet>>> {
        Ok(self.loaded.bundle.sources.get(id).cloned())
    }

    fn refused(&self, refusal: Refusal) -> Error {
        self.explain(refusal)
    }
}

impl Reached for LocalFolder {
    fn via(&self) -> Via {
        Via::Folder
    }

    fn gaps(&self) -> Vec<String> {
        self.loaded.found(&[Finding::Uncovered])
    }
}

/// A file that was named by mistake, such as one that holds a locator, must not replace a good copy.
pub(super) fn check_named_file(
    path: &Path,
    loader: &Loader,
    loaded: &Loaded,
) -> Result<(), Misuse> {
    let main = &loaded.bundle.main;
    if path.is_dir() || !main.proofs().is_empty() {
        return Ok(());
    }
    let text = String::from_utf8_lossy(&main.octets()[..main.octets().len().min(MAX_LOCATOR_LEN)]);
    let reviewed = match text.parse::<npamp_net::Locator>() {
        Ok(_) => Err("it holds a locator".into()),
        Err(_) => npamp_model::review_alone(&*loader.mapping, main.octets()),
    };
    reviewed.map(drop).map_err(|reason| Misuse::NotADocument { file: path.into(), reason })
}

const MAX_LOCATOR_LEN: usize = 4096;
const SIGNATURES_TO_EXPLAIN: usize = 8;
