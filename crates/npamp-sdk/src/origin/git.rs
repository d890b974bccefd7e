//! A git repository as an origin: the files of one commit, read as a folder's are.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use npamp_git::{Address, Cache, Checkout, History, Kind, Limits};
use npamp_model::{Listing, path};
use npamp_origin::Feed;
use npamp_store::Files;
use npamp_trust::Policy;

use super::LocalFolder;
use crate::report::Via;
use crate::{Event, Result, Settings, keys, mappings, task};

/// What the repository has at `address` now.
pub(super) async fn read(
    address: Address,
    policy: Policy,
    settings: Settings,
) -> Result<LocalFolder> {
    with_cache(address, settings, move |cache, address, settings| {
        let (checkout, address) = open(cache, address, settings)?;
        load(checkout, &address, &policy, settings)
    })
    .await
}

/// `address`, with the branch and the path told apart if it is a page's.
pub(crate) async fn settle(address: Address, settings: Settings) -> Result<Address> {
    if address.other_reading().is_none() {
        return Ok(address);
    }
    with_cache(address, settings, |cache, address, settings| Ok(open(cache, address, settings)?.1))
        .await
}

pub(crate) async fn history(
    address: Address,
    [old, new]: [String; 2],
    settings: Settings,
) -> Result<History> {
    with_cache(address, settings, move |cache, _, _| Ok(cache.history(&old, &new)?)).await
}

/// Runs `work` while other runs wait for that repository. Dropping the future stops git.
async fn with_cache<T: Send + 'static>(
    address: Address,
    settings: Settings,
    work: impl FnOnce(&Cache, Address, &Settings) -> Result<T> + Send + 'static,
) -> Result<T> {
    struct Waiting(Arc<AtomicBool>);
    impl Drop for Waiting {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let waiting = Waiting(Arc::default());
    let has_left = waiting.0.clone();
    let mut limits = Limits::default();
    limits.size = settings.limits().bundle_size();
    limits.time = settings.timeout;
    limits.may_ask = settings.is_attended;
    limits.withheld_variables = keys::secret_variables();
    limits.is_abandoned = Arc::new(move || has_left.load(Ordering::Relaxed));
    if limits.may_ask {
        settings.events.emit(Event::MayAsk);
    }
    task::blocking(move || {
        // Two questions at once could not be told apart.
        static TERMINAL: Mutex<()> = Mutex::new(());
        let _asking = limits.may_ask.then(|| TERMINAL.lock());
        let (dir, _turn) = settings.state()?.lock_repository(address.url().as_str())?;
        work(&Cache::new(dir, &address, limits), address, &settings)
    })
    .await
}

fn open(cache: &Cache, mut address: Address, settings: &Settings) -> Result<(Checkout, Address)> {
    let shared = settings.shared.clone().unwrap_or_default();
    let commits = || shared.commits.lock().unwrap_or_else(PoisonError::into_inner);
    let mut first_failure = None;
    loop {
        let key = (address.url().to_string(), address.reference().map(String::from));
        let known = commits().get(&key).cloned();
        match (cache.open(known.as_deref().or(address.reference())), address.other_reading()) {
            (Ok(checkout), _) => {
                commits().insert(key, checkout.id().into());
                return Ok((checkout, address));
            }
            (Err(error @ npamp_git::Error::UnknownReference { .. }), Some(other)) => {
                first_failure.get_or_insert(error);
                address = other;
            }
            (Err(error), _) => return Err(first_failure.unwrap_or(error).into()),
        }
    }
}

fn load(
    mut checkout: Checkout,
    address: &Address,
    policy: &Policy,
    settings: &Settings,
) -> Result<LocalFolder> {
    let (base, main) = match checkout.kind(address.path())? {
        None => return Err(npamp_git::Error::NoSuchPath(address.path().into()).into()),
        Some(Kind::Folder) => (address.path(), None),
        Some(_) => {
            let (base, name) = path::split(address.path());
            (base, Some(name))
        }
    };
    let via = Via::Git { commit: checkout.id().into() };
    let mut files = CommitFiles {
        checkout,
        base: base.into(),
        executables: BTreeSet::new(),
        misses: 0,
        failure: None,
    };
    let outcome = (|| {
        let mapping = match &settings.mapping {
            Some(mapping) => mapping.clone(),
            None => mappings::among(&mut files, main, settings)?,
        };
        let is_whole = match main {
            Some(name) => mapping.entry_files().contains(&name),
            None => {
                mapping.carries_any_file() || npamp_store::sign_of(&*mapping, &mut files)?.is_some()
            }
        };
        if is_whole {
            let others = settings.shared.iter().flat_map(|shared| &shared.folders);
            let beside = others
                .filter(|it| it.url() == address.url() && it.reference() == address.reference());
            files.prefetch_folders(beside.map(Address::path))?;
        }
        let loader = settings.loader(mapping);
        let loaded = loader.load(&mut files, main);
        // Its own errors have no room for git's.
        files.failure.take().map_or(Ok(()), Err)?;
        let origin_at =
            |path: &str| Some(address.with_path(&path::join(base, path)).ok()?.to_string());
        let loaded = mappings::or_choices(loaded, &mut files, origin_at, settings)?;
        mappings::warn_of_catalog(&*loader.mapping, &mut files, settings);
        Ok(LocalFolder::new(&loader, loaded, policy)?.reached(via))
    })();
    match files.failure {
        Some(failure) if outcome.is_err() && !matches!(outcome, Err(crate::Error::Misuse(_))) => {
            Err(failure.into())
        }
        _ => outcome,
    }
}

/// A commit, as seen from one of its folders.
struct CommitFiles {
    checkout: Checkout,
    base: String,
    /// Among the files that were read.
    executables: BTreeSet<String>,
    /// How many reads have needed a fetch.
    misses: usize,
    /// The first.
    failure: Option<npamp_git::Error>,
}

impl CommitFiles {
    /// Fetches all of its own folder, and of `others` with it.
    fn prefetch_folders<'a>(
        &mut self,
        others: impl Iterator<Item = &'a str>,
    ) -> Result<(), npamp_git::Error> {
        let mut paths = self.files_below(&self.base.clone(), usize::MAX);
        if paths.len() > Listing::MAX_FILES {
            return Ok(());
        }
        for other in others {
            paths.extend(self.files_below(other, usize::MAX));
        }
        self.checkout.prefetch(paths.iter().map(String::as_str))
    }

    /// A description names its files one by one, and each fetch is a round trip or more. So the first
    /// also gets the documents and proofs beside that file, and a later one those below it too.
    fn prefetch_around(&mut self, path: &str) -> Result<(), npamp_git::Error> {
        let mut paths =
            self.files_below(path::split(path).0, if self.misses == 0 { 1 } else { usize::MAX });
        self.misses += 1;
        paths.retain(|path| LIKELY_NEEDED.iter().any(|end| path::ends_with(path, end)));
        self.checkout.prefetch(paths.iter().map(String::as_str).chain([path]))
    }

    /// Those in the first `folders` folders from `dir` down. It stops once there are too many for a listing.
    fn files_below(&mut self, dir: &str, folders: usize) -> Vec<String> {
        let (mut files, mut queue) = (Vec::new(), vec![dir.to_owned()]);
        for _ in 0..folders.min(Listing::MAX_FILES) {
            let Some(dir) = queue.pop().filter(|_| files.len() <= Listing::MAX_FILES) else {
                break;
            };
            for (name, kind) in self.checkout.list(&dir).unwrap_or_default() {
                if kind == Kind::Folder { &mut queue } else { &mut files }
                    .push(path::join(&dir, &name));
            }
        }
        files
    }

    /// From the top of the commit, unless it leaves that.
    fn locate(&self, path: &str) -> Option<String> {
        let located = path::normalise(&path::join(&self.base, "."), path);
        (!located.starts_with('/') && path::top_name(&located) != "..").then_some(located)
    }

    fn names(&mut self, dir: &str, are_folders: bool) -> Result<Vec<String>, npamp_store::Error> {
        let Some(dir) = self.locate(dir) else { return Ok(Vec::new()) };
        let listed = self.checkout.list(&dir).map_err(|error| self.failed(error))?.into_iter();
        Ok(listed
            .filter(|(_, kind)| (*kind == Kind::Folder) == are_folders)
            .map(|(name, _)| name)
            .collect())
    }

    fn read_located(
        &mut self,
        path: &str,
        limit: u64,
    ) -> Result<(Vec<u8>, Option<Kind>), npamp_git::Error> {
        let kind = self.checkout.kind(path)?;
        if matches!(kind, Some(Kind::File { .. })) && !self.checkout.has(path)? {
            self.prefetch_around(path)?;
        }
        Ok((self.checkout.read(path, limit)?, kind))
    }

    fn failed(&mut self, error: npamp_git::Error) -> npamp_store::Error {
        let cause = match error {
            npamp_git::Error::FileTooLarge { path, limit } => {
                return npamp_store::Error::TooLarge { path, limit };
            }
            npamp_git::Error::NoSuchPath(_) => io::Error::new(io::ErrorKind::NotFound, error),
            _ => io::Error::other(self.failure.get_or_insert(error).to_string()),
        };
        npamp_store::Error::Io { action: "read", path: self.show(""), cause }
    }
}

impl Files for CommitFiles {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, npamp_store::Error> {
        self.names(dir, false)
    }

    fn folders(&mut self, dir: &str) -> Result<Vec<String>, npamp_store::Error> {
        self.names(dir, true)
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, npamp_store::Error> {
        let located = self.locate(path).ok_or_else(|| npamp_git::Error::NoSuchPath(path.into()));
        let read = located.and_then(|located| self.read_located(&located, limit));
        let (octets, kind) = read.map_err(|error| self.failed(error))?;
        if kind == Some(Kind::File { is_executable: true }) {
            self.executables.insert(path.into());
        }
        Ok(octets.into())
    }

    fn show(&self, path: &str) -> String {
        format!("{:.7}:{}", self.checkout.id(), self.locate(path).unwrap_or(path.into()))
    }

    fn is_executable(&self, path: &str) -> bool {
        self.executables.contains(path)
    }

    fn is_commit(&self) -> bool {
        true
    }

    fn resolve(&self, path: &str) -> Option<String> {
        (!path.starts_with("../") && self.locate(path).is_some()).then(|| path.into())
    }

    fn real_path(&self, path: &str) -> Option<PathBuf> {
        Some(format!("/{}", self.locate(path)?).into())
    }
}

/// Asks the repository again at each interval.
pub(super) struct GitFeed {
    pub(super) address: Address,
    pub(super) policy: Policy,
    pub(super) settings: Settings,
    pub(super) has_asked: bool,
}

impl Feed for GitFeed {
    type Origin = LocalFolder;

    async fn next(&mut self, _retry: Option<Duration>) -> Result<LocalFolder> {
        if std::mem::replace(&mut self.has_asked, true) {
            tokio::time::sleep(self.settings.poll).await;
        }
        read(self.address.clone(), self.policy.clone(), self.settings.clone()).await
    }
}

const LIKELY_NEEDED: [&str; 5] = [".json", ".yaml", ".yml", ".pem", ".sig"];
