//! A local folder as an origin.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{Bundle, DocumentSet, Mapping};
use npamp_store::{Files, Folder, Loaded, Loader};
use npamp_trust::{Policy, Refusal, TrustedKey, explain_resave};

use crate::{Error, Misuse, Result, Settings, task};

/// What a folder held at one moment.
pub(crate) struct Snapshot {
    pub(crate) mapping: Arc<dyn Mapping>,
    pub(crate) loaded: Loaded,
    /// The keys with which to tell how a file changed.
    policy: Policy,
}

impl Snapshot {
    /// Reads the folder at `path`. It blocks.
    pub(crate) fn read(path: &Path, policy: &Policy, settings: &Settings) -> Result<Self> {
        let loader = settings.loader_for(path)?;
        let loaded = loader.load_path(path)?;
        check_named_file(path, &loader, &loaded)?;
        settings.events.warn_of_folder(&loaded.rivals);
        Self::new(&loader, loaded, policy)
    }

    /// With no trusted author, all there is to check is that the files agree with their proofs.
    pub(crate) fn new(loader: &Loader, loaded: Loaded, policy: &Policy) -> Result<Self> {
        if !policy.checks_authors() && !loaded.stale.is_empty() {
            return Err(Error::Altered { refusal: None, causes: loaded.stale });
        }
        Ok(Self { mapping: loader.mapping.clone(), loaded, policy: policy.clone() })
    }

    /// Adds which file changed, and whether saving it again accounts for that.
    pub(crate) fn explain(&self, refusal: Refusal) -> Error {
        let mut causes = self.loaded.stale.clone();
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

/// Gives a new snapshot each time that a folder has changed and settled.
pub(crate) struct FolderFeed {
    path: PathBuf,
    loader: Loader,
    policy: Policy,
    /// What the last load read, whatever came of it.
    seen: Option<Arc<Folder>>,
    /// The last snapshot, against which a half-copied one shows.
    previous: Option<Bundle>,
}

/// One load, and the files that it read.
struct Reading {
    seen: Arc<Folder>,
    loaded: Result<Loaded>,
}

impl FolderFeed {
    pub(crate) async fn new(path: PathBuf, policy: &Policy, settings: &Settings) -> Result<Self> {
        let owned = settings.clone();
        let probed = path.clone();
        let loader = task::blocking(move || owned.loader_for(&probed)).await?;
        Ok(Self { path, loader, policy: policy.clone(), seen: None, previous: None })
    }

    pub(crate) async fn next(&mut self, retry: Option<Duration>) -> Result<Snapshot> {
        let is_first = self.seen.is_none() && retry.is_none();
        if !is_first {
            let _ = tokio::time::timeout(retry.unwrap_or(Duration::MAX), self.changed()).await;
        }
        let loaded = self.read_settled(is_first).await?;
        let loaded = match &self.previous {
            Some(previous) if loaded.release.is_none() => loaded.replacing(previous)?,
            _ => loaded,
        };
        self.previous = Some(loaded.bundle.clone());
        Snapshot::new(&self.loader, loaded, &self.policy)
    }

    /// Reads until no writer is in the way. A failure counts only once the folder is quiet, since
    /// it ends a watch that has no copy yet.
    async fn read_settled(&mut self, is_first: bool) -> Result<Loaded> {
        loop {
            let Reading { seen, loaded } = self.read().await?;
            self.seen = Some(seen.clone());
            // A release that matches is whole. Anything else may still be being copied.
            if loaded.as_ref().is_ok_and(|loaded| is_first || matches_its_release(loaded)) {
                return loaded;
            }
            tokio::time::sleep(SETTLE).await;
            // A file that came and went during the load has left no change to find.
            let was_disturbed =
                matches!(loaded, Err(Error::Store(npamp_store::Error::Unstable(_))));
            if !was_disturbed && !has_changed(seen).await {
                return loaded;
            }
        }
    }

    async fn changed(&self) {
        let Some(seen) = &self.seen else { return std::future::pending().await };
        while !has_changed(seen.clone()).await {
            tokio::time::sleep(POLL).await;
        }
    }

    async fn read(&mut self) -> Result<Reading> {
        self.seen = None;
        let loader = self.loader.clone();
        let path = self.path.clone();
        let is_known_document = self.previous.is_some();
        task::blocking(move || {
            let (mut seen, main) = Folder::holding(&path)?;
            let loaded = match loader.load(&mut seen, main.as_deref()) {
                Ok(loaded) if is_known_document => Ok(loaded),
                Ok(loaded) => {
                    check_named_file(&path, &loader, &loaded).map(|()| loaded).map_err(Error::from)
                }
                Err(error) => Err(error.into()),
            };
            Ok(Reading { seen: Arc::new(seen), loaded })
        })
        .await
    }
}

/// A file that was named by mistake, such as one that holds a locator, must not replace a good copy.
fn check_named_file(path: &Path, loader: &Loader, loaded: &Loaded) -> Result<(), Misuse> {
    let main = &loaded.bundle.main;
    if path.is_dir() || !main.proofs().is_empty() {
        return Ok(());
    }
    let reviewed = loader.mapping.review(main.octets(), &[]);
    reviewed.map(drop).map_err(|reason| Misuse::NotADocument { file: path.into(), reason })
}

fn matches_its_release(loaded: &Loaded) -> bool {
    loaded.release.is_some() && loaded.stale.is_empty()
}

async fn has_changed(seen: Arc<Folder>) -> bool {
    task::blocking(move || Ok(seen.check_unchanged()?)).await.is_err()
}

const SIGNATURES_TO_EXPLAIN: usize = 8;
const POLL: Duration = Duration::from_millis(200);
const SETTLE: Duration = Duration::from_millis(250);
