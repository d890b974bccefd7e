//! Following a local folder, in which a writer may be at work.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use npamp_cc_doc::Bundle;
use npamp_origin::Feed;
use npamp_store::{Files, Folder, Loaded, Loader};
use npamp_trust::Policy;

use super::folder::{LocalFolder, check_named_file};
use crate::{Result, Settings, task};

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

const POLL: Duration = Duration::from_millis(200);
const SETTLE: Duration = Duration::from_millis(250);
/// How long a writer may keep the watch waiting before the user is told.
const PATIENCE: Duration = Duration::from_secs(2);
