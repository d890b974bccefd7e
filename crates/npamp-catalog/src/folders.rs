//! Keeping a catalog in step with local folders.
//!
//! It compares file stamps instead of asking for notifications, which are lost when a folder is
//! renamed into place, when a link is switched and on network file systems.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use npamp_store::{Error, Files, Folder, Loaded, Loader};
use npamp_wire::Printable;

use crate::Catalog;
use crate::expiry::Expiry;

/// A document, its folder, or a folder of such folders. Its methods block.
pub struct Folders {
    loader: Loader,
    root: PathBuf,
    /// The main document's name, if the path named a file.
    main: Option<String>,
    /// The root as last listed, if it is a catalog.
    index: Option<Folder>,
    entries: BTreeMap<Option<String>, Entry>,
    /// Those of the snapshots in service.
    expiries: BTreeMap<Option<String>, Expiry>,
    catalog: Catalog,
}

struct Entry {
    /// What the last load read, whatever came of it.
    seen: Folder,
    /// The outcome of that load, while it waits for the files to stay as they are.
    pending: Option<(Instant, Result<Loaded, Error>)>,
}

impl Folders {
    /// Loads `path`. A broken entry of a catalog is a warning, and a broken lone document an error.
    pub fn open(loader: Loader, path: &Path) -> Result<Self, Error> {
        let (mut seen, main) = Folder::holding(path)?;
        let (root, first) = (seen.root().to_owned(), loader.load(&mut seen, main.as_deref()));
        let mut folders = Self {
            loader,
            root,
            main,
            index: None,
            entries: BTreeMap::new(),
            expiries: BTreeMap::new(),
            catalog: Catalog::default(),
        };
        match first {
            Err(absent @ Error::NoDocument { .. }) if folders.main.is_none() => {
                folders.index = Some(Folder::new(path));
                folders.scan(true, Duration::ZERO);
                if folders.catalog.is_empty() {
                    return Err(absent);
                }
            }
            first => {
                let first = first.or_else(|_| folders.loader.load_path(path))?.fresh()?;
                folders.adopt(&None, Ok(first), false);
                folders.entries.insert(None, Entry { seen, pending: None });
            }
        }
        Ok(folders)
    }

    /// The documents in service.
    pub fn catalog(&self) -> Catalog {
        self.catalog.clone()
    }

    /// Reloads the entries whose files changed, or all of them. It returns how long to wait
    /// before the next call, which is a tenth of a second unless checking is costly.
    ///
    /// A folder that is stale or looks half-copied leaves the previous snapshot in service.
    pub fn refresh(&mut self, all: bool) -> Duration {
        let checking = self.scan(all, SETTLE);
        let now = SystemTime::now();
        self.expiries.iter_mut().for_each(|(name, expiry)| expiry.announce(name.as_deref(), now));
        let is_settling = self.entries.values().any(|entry| entry.pending.is_some());
        (checking * 20).clamp(MIN_INTERVAL, if is_settling { SETTLE } else { MAX_INTERVAL })
    }

    /// Returns the time spent on comparing stamps.
    fn scan(&mut self, all: bool, settle: Duration) -> Duration {
        let started = Instant::now();
        let changed = |folder: &Folder| all || folder.check_unchanged().is_err();
        let mut due: BTreeSet<_> = self
            .entries
            .iter()
            .filter(|(_, entry)| changed(&entry.seen))
            .map(|(name, _)| name.clone())
            .collect();
        let checking = started.elapsed();
        if let Some(index) = self.index.as_mut().filter(|index| changed(index)) {
            *index = Folder::new(&self.root);
            match index.subfolders() {
                Ok(names) => due.extend(
                    names.into_iter().map(Some).filter(|name| !self.entries.contains_key(name)),
                ),
                Err(error) => tracing::warn!("{error}"),
            }
        }
        for name in due {
            let mut seen = Folder::new(
                name.as_ref().map_or_else(|| self.root.clone(), |name| self.root.join(name)),
            );
            let loaded = self.loader.load(&mut seen, self.main.as_deref());
            // A release that matches is whole. Anything else may still be being copied.
            let wait = match &loaded {
                Ok(loaded) if loaded.release.is_some() && loaded.stale.is_empty() => Duration::ZERO,
                Err(Error::NoDocument { .. }) => settle * 8,
                _ => settle,
            };
            self.entries
                .insert(name, Entry { seen, pending: Some((Instant::now() + wait, loaded)) });
        }

        let now = Instant::now();
        let settled = |(name, entry): (&Option<String>, &mut Entry)| {
            let is_due = |(due, _): &mut (Instant, _)| *due <= now;
            Some((name.clone(), entry.pending.take_if(is_due)?.1))
        };
        for (name, loaded) in self.entries.iter_mut().filter_map(settled).collect::<Vec<_>>() {
            self.adopt(&name, loaded, !settle.is_zero());
        }
        checking
    }

    fn adopt(&mut self, name: &Option<String>, loaded: Result<Loaded, Error>, is_reload: bool) {
        let entry = name.as_deref().map(Printable).map(tracing::field::display);
        if let Some(folder) = name.as_ref().filter(|folder| !self.root.join(folder).is_dir()) {
            tracing::info!("withdrew {}", Printable(folder));
            self.entries.remove(name);
            self.expiries.remove(name);
            return self.catalog.remove(name);
        }
        let previous = self.catalog.get(name.as_deref()).ok();
        let checked = loaded.and_then(|loaded| match &previous {
            Some(previous) => loaded.replacing(previous),
            None => loaded.fresh(),
        });
        match (checked, previous) {
            (Ok(loaded), Some(previous)) if loaded.bundle == *previous => {}
            (Ok(loaded), _) => {
                loaded.warnings.iter().for_each(|warning| tracing::warn!("{}", Printable(warning)));
                let expiry = self.expiries.entry(name.clone()).insert_entry(Expiry::of(&loaded));
                expiry.into_mut().announce(name.as_deref(), SystemTime::now());
                // A large catalog would bury its warnings under these.
                for (role, file) in loaded.files.iter().filter(|_| self.entries.len() <= 32) {
                    tracing::info!(entry, "{role} is {}", Printable(file));
                }
                if is_reload {
                    tracing::info!(entry, "reloaded");
                }
                self.catalog.insert(name.clone(), Ok(loaded.bundle));
            }
            (Err(error), Some(_)) => {
                tracing::warn!(entry, "the previous version stays in service: {error}")
            }
            (Err(Error::NoDocument { .. }), None) => self.catalog.remove(name),
            (Err(error), None) => {
                tracing::warn!(entry, "not served: {error}");
                self.catalog.insert(name.clone(), Err(error.for_peer()));
            }
        }
    }
}

const SETTLE: Duration = Duration::from_millis(250);
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const MAX_INTERVAL: Duration = Duration::from_secs(2);
