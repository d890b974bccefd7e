//! The entries of one mapping, and which load of each goes into service.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use npamp_store::{Error, Files, Folder, Loaded, Loader};
use npamp_wire::Printable;

use crate::condition::Expiry;
use crate::{Catalog, Provider};

/// An entry's folder, or `None` for the root itself.
pub(super) type Name = Option<String>;

pub(super) struct Shelf {
    loader: Loader,
    root: PathBuf,
    /// The main document's name, if the path named a file.
    main: Option<String>,
    entries: BTreeMap<Name, Entry>,
    /// The loads that wait for their files to stay as they are.
    pending: BTreeMap<Name, Pending>,
    catalog: Catalog,
}

struct Entry {
    /// What the last load read, whatever came of it.
    seen: Folder,
    has_document: bool,
    has_failed: bool,
    /// A file that came and went during the last load has left no change to find.
    was_disturbed: bool,
    /// That of the snapshot in service.
    expiry: Expiry,
}

struct Pending {
    due: Instant,
    loaded: Result<Loaded, Error>,
}

/// Which entries are loaded.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Loading {
    /// All, at start-up, when nothing waits.
    First,
    Changed,
    /// A failure may have had a cause that no stamp shows.
    ChangedOrFailed,
}

impl Shelf {
    pub(super) fn new(loader: Loader, root: PathBuf, main: Option<String>) -> Self {
        let catalog = Catalog::default();
        Self { loader, root, main, entries: BTreeMap::new(), pending: BTreeMap::new(), catalog }
    }

    pub(super) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Loads the root's own document, which must be whole.
    pub(super) fn open_lone(&mut self, path: &Path) -> Result<(), Error> {
        // A write is usually over at once.
        let loaded = self.read(&None).or_else(|_| self.loader.load_path(path))?.fresh()?;
        self.adopt(&None, Ok(loaded), false);
        Ok(())
    }

    /// Whether the entry is to be loaded. This is also when its expiry is announced.
    pub(super) fn is_due(&mut self, name: &Name, loading: Loading) -> bool {
        let Some(entry) = self.entries.get_mut(name) else { return true };
        entry.expiry.announce(name.as_deref(), SystemTime::now());
        entry.was_disturbed
            || (entry.has_failed && loading == Loading::ChangedOrFailed)
            || entry.seen.check_unchanged().is_err()
    }

    pub(super) fn load(&mut self, name: &Name, loading: Loading, is_quiet: bool) {
        let loaded = self.read(name);
        if loading == Loading::First {
            self.adopt(name, loaded, is_quiet);
            return;
        }
        // A release that matches is whole. Anything else may still be being copied.
        let wait = match &loaded {
            Ok(loaded) if loaded.is_whole() => Duration::ZERO,
            Err(Error::NoDocument { .. }) => SETTLE * 8,
            _ => SETTLE,
        };
        self.pending.insert(name.clone(), Pending { due: Instant::now() + wait, loaded });
    }

    pub(super) fn is_settling(&self) -> bool {
        !self.pending.is_empty()
    }

    /// The entries whose load has waited long enough.
    pub(super) fn settled(&self) -> impl Iterator<Item = Name> {
        let now = Instant::now();
        self.pending
            .iter()
            .filter(move |(_, pending)| pending.due <= now)
            .map(|(name, _)| name.clone())
    }

    pub(super) fn adopt_if_settled(&mut self, name: &Name, is_quiet: bool) {
        if self.pending.get(name).is_none_or(|pending| pending.due > Instant::now()) {
            return;
        }
        let Some(Pending { loaded, .. }) = self.pending.remove(name) else { return };
        // In a large catalog, nothing else need have compared it during the wait.
        let is_whole = loaded.as_ref().is_ok_and(Loaded::is_whole);
        if !is_whole && self.is_due(name, Loading::Changed) {
            return self.load(name, Loading::Changed, is_quiet);
        }
        if self.adopt(name, loaded, is_quiet) {
            tracing::info!(
                entry = name.as_deref().map(Printable).map(tracing::field::display),
                "reloaded"
            );
        }
    }

    pub(super) fn has_document(&self, name: &Name) -> bool {
        self.entries.get(name).is_some_and(|entry| entry.has_document)
    }

    /// The folders in which a change to the entry would be made.
    pub(super) fn visited(&self, name: &Name) -> BTreeSet<PathBuf> {
        self.entries.get(name).map(|entry| entry.seen.visited()).unwrap_or_default()
    }

    pub(super) fn forget(&mut self, name: &Name) {
        self.entries.remove(name);
        self.pending.remove(name);
        self.catalog.remove(name);
    }

    fn read(&mut self, name: &Name) -> Result<Loaded, Error> {
        let dir = name.as_ref().map_or_else(|| self.root.clone(), |name| self.root.join(name));
        let mut seen = Folder::new(dir);
        let loaded = self.loader.load(&mut seen, self.main.as_deref());
        let has_document = !matches!(loaded, Err(Error::NoDocument { .. }));
        if !has_document && self.catalog.get(name.as_deref()).is_err() {
            // After this, any new name is a change: it may be another mapping's main document.
            let _ = seen.list("");
        }
        let expiry = self.entries.get(name).map(|entry| entry.expiry).unwrap_or_default();
        let was_disturbed = matches!(loaded, Err(Error::Unstable(_)));
        let entry = Entry { seen, has_document, has_failed: false, was_disturbed, expiry };
        self.entries.insert(name.clone(), entry);
        loaded
    }

    /// Says whether another snapshot went into service.
    fn adopt(&mut self, name: &Name, loaded: Result<Loaded, Error>, is_quiet: bool) -> bool {
        let previous = self.catalog.get(name.as_deref()).ok();
        let checked = loaded.and_then(|loaded| match &previous {
            Some(previous) => loaded.replacing(previous),
            None => loaded.fresh(),
        });
        match (checked, previous) {
            (Ok(loaded), Some(previous)) if loaded.bundle == *previous => return false,
            (Ok(loaded), _) => self.serve(name, loaded, is_quiet),
            (Err(Error::NoDocument { .. }), None) => {
                self.catalog.remove(name);
                return false;
            }
            (Err(error), previous) => {
                self.refuse(name, &error, previous.is_some());
                return false;
            }
        }
        true
    }

    fn serve(&mut self, name: &Name, loaded: Loaded, is_quiet: bool) {
        loaded.remarks().iter().for_each(|warning| tracing::warn!("{}", Printable(warning)));
        let mut expiry = Expiry::of(&loaded);
        self.catalog.condition().set_expiry(name, expiry.first());
        expiry.announce(name.as_deref(), SystemTime::now());
        if let Some(entry) = self.entries.get_mut(name) {
            entry.expiry = expiry;
        }
        let entry = name.as_deref().map(Printable).map(tracing::field::display);
        for (role, file) in loaded.files.iter().filter(|_| !is_quiet) {
            tracing::info!(entry, "{role} is {}", Printable(file));
        }
        self.catalog.insert(name.clone(), Ok(loaded.bundle));
    }

    fn refuse(&mut self, name: &Name, error: &Error, has_previous: bool) {
        self.catalog.condition().count_failure();
        if let Some(entry) = self.entries.get_mut(name) {
            entry.has_failed = true;
        }
        let entry = name.as_deref().map(Printable).map(tracing::field::display);
        if has_previous {
            return tracing::warn!(entry, "the previous version stays in service: {error}");
        }
        tracing::warn!(entry, "not served: {error}");
        self.catalog.insert(name.clone(), Err(error.for_peer()));
    }
}

pub(super) const SETTLE: Duration = Duration::from_millis(250);
