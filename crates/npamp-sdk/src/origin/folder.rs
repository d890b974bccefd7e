//! A local folder as an origin, read once or followed while a writer may be at work in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role};
use npamp_origin::{Feed, Head, Held};
use npamp_store::{Files, Finding, Folder, Loaded, Loader};
use npamp_trust::{Policy, Refusal, TrustedKey, explain_resave};

use super::Reached;
use crate::report::Via;
use crate::{Error, Misuse, Result, Settings, mappings, task};

/// What a folder held at one moment.
pub(crate) struct LocalFolder {
    mapping: Arc<dyn Mapping>,
    pub(crate) loaded: Loaded,
    /// The keys with which to tell how a file changed.
    policy: Policy,
    via: Via,
}

impl LocalFolder {
    /// Reads the folder at `path`. It blocks.
    pub(crate) fn read(path: &Path, policy: &Policy, settings: &Settings) -> Result<Self> {
        let path = &settings.whole_of(path);
        let loader = settings.loader_for(path)?;
        let mut folder = Folder::holding(path)?.0;
        let here = std::env::current_dir().unwrap_or_default();
        let origin_at = |below: &str| {
            Some(path.strip_prefix(&here).unwrap_or(path).join(below).display().to_string())
        };
        let loaded =
            mappings::or_choices(loader.load_path(path), &mut folder, origin_at, settings)?;
        mappings::warn_of_catalog(&*loader.mapping, &mut folder, settings);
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
        Ok(Self {
            mapping: loader.mapping.clone(),
            loaded,
            policy: policy.clone(),
            via: Via::Folder,
        })
    }

    /// For files that are not those of a local folder.
    pub(super) fn reached(self, via: Via) -> Self {
        Self { via, ..self }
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
        self.via.clone()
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

/// Gives a new snapshot each time that a folder has changed and settled.
pub(crate) struct FolderFeed {
    path: PathBuf,
    policy: Policy,
    settings: Settings,
    /// What the last load read, whatever came of it.
    seen: Option<Arc<Folder>>,
    previous: Option<Previous>,
}

/// The last snapshot.
struct Previous {
    /// Until there is one, each load chooses its mapping by the files that have arrived.
    loader: Loader,
    /// A half-copied successor shows against it.
    bundle: Bundle,
}

struct Found {
    loader: Loader,
    loaded: Loaded,
}

impl FolderFeed {
    pub(crate) fn new(path: PathBuf, policy: &Policy, settings: &Settings) -> Self {
        Self {
            path,
            policy: policy.clone(),
            settings: settings.clone(),
            seen: None,
            previous: None,
        }
    }

    /// Reads until no writer is in the way. A failure may end the watch, so it counts only if it
    /// is still there after a quiet pause.
    async fn read_settled(&mut self) -> Result<Found> {
        let started = Instant::now();
        let mut was_quiet = false;
        while was_quiet || started.elapsed() < PATIENCE {
            let outcome = self.read().await;
            // A release that matches is whole. Anything else may still be being copied.
            let is_final = match &outcome {
                Ok(found) => found.loaded.is_whole(),
                Err(_) => was_quiet,
            };
            if is_final {
                return outcome;
            }
            tokio::time::sleep(SETTLE).await;
            was_quiet = !self.has_changed().await;
            if was_quiet && outcome.is_ok() {
                return outcome;
            }
        }
        Err(npamp_store::Error::Unstable(self.path.display().to_string()).into())
    }

    async fn changed(&self) {
        while !self.has_changed().await {
            tokio::time::sleep(POLL).await;
        }
    }

    async fn has_changed(&self) -> bool {
        let Some(seen) = self.seen.clone() else { return false };
        task::blocking(move || Ok(seen.check_unchanged()?)).await.is_err()
    }

    async fn read(&mut self) -> Result<Found> {
        self.seen = None;
        let path = self.path.clone();
        let settings = self.settings.clone();
        let known = self.previous.as_ref().map(|previous| previous.loader.clone());
        let read = move || {
            let path = settings.whole_of(&path);
            let (mut seen, main) = Folder::holding(&path)?;
            let outcome = match known {
                Some(loader) => load(loader, &mut seen, main.as_deref()),
                None => load_first(&path, &settings, &mut seen, main.as_deref()),
            };
            Ok((seen, outcome))
        };
        let (seen, outcome) = task::blocking(read).await?;
        self.seen = Some(Arc::new(seen));
        outcome
    }
}

impl Feed for FolderFeed {
    type Origin = LocalFolder;

    async fn next(&mut self, retry: Option<Duration>) -> Result<LocalFolder> {
        let is_first = self.seen.is_none() && retry.is_none();
        if !is_first {
            let _ = tokio::time::timeout(retry.unwrap_or(Duration::MAX), self.changed()).await;
        }
        let Found { loader, loaded } = self.read_settled().await?;
        let loaded = match &self.previous {
            Some(previous) if loaded.release.is_none() => loaded.replacing(&previous.bundle)?,
            _ => loaded,
        };
        self.previous = Some(Previous { loader: loader.clone(), bundle: loaded.bundle.clone() });
        LocalFolder::new(&loader, loaded, &self.policy)
    }
}

fn load(loader: Loader, folder: &mut Folder, main: Option<&str>) -> Result<Found> {
    let loaded = loader.load(folder, main)?;
    Ok(Found { loader, loaded })
}

fn load_first(
    path: &Path,
    settings: &Settings,
    folder: &mut Folder,
    main: Option<&str>,
) -> Result<Found> {
    let found = load(settings.loader_for(path)?, folder, main)?;
    check_named_file(path, &found.loader, &found.loaded)?;
    Ok(found)
}

const MAX_LOCATOR_LEN: usize = 4096;
const SIGNATURES_TO_EXPLAIN: usize = 8;
const POLL: Duration = Duration::from_millis(200);
const SETTLE: Duration = Duration::from_millis(250);
/// How long a writer may keep the watch waiting before the user is told.
const PATIENCE: Duration = Duration::from_secs(2);
