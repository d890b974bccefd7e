//! Keeping catalogs in step with local folders.
//!
//! File stamps decide what has changed. Notifications are lost when a link is switched and on
//! network file systems, so they only say which entries of a large catalog to compare first.

mod shelf;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use npamp_model::Format;
use npamp_os::Hints;
use npamp_store::export::Index;
use npamp_store::{Error, Files, Folder, Loader};
use npamp_wire::Printable;

use self::shelf::{Loading, Name, SETTLE, Shelf};
use crate::mappings::{Mappings, Signs, Skipped};
use crate::{Catalog, Provider};

/// A document, its folder, or a folder of such folders. Its methods block.
pub struct Folders {
    root: PathBuf,
    /// One for each mapping that is served, and never empty.
    shelves: Vec<Shelf>,
    mappings: Mappings,
    /// The entries that have been warned of.
    skipped: BTreeMap<String, Skipped>,
    /// The root as last listed, if it is a catalog.
    index: Option<Folder>,
    /// The listing may still have an entry that was withdrawn since, and so hide its return.
    is_index_behind: bool,
    names: BTreeSet<Name>,
    /// Present once the catalog is too large to compare whole each time.
    sweep: Option<Sweep>,
}

struct Sweep {
    /// The last entry that was compared.
    at: Name,
    hints: Hints,
}

impl Folders {
    /// Loads `path`. A broken entry of a catalog is a warning, and a broken lone document an error.
    pub fn open(loader: Loader, path: &Path) -> Result<Self, Error> {
        Self::open_several(loader, Vec::new(), Vec::new(), path)
    }

    /// As [`open`](Self::open), with a catalog for each of `more` too. An entry that has only
    /// documents of another of the `known` mappings is skipped with a warning.
    pub fn open_several(
        loader: Loader,
        more: Vec<Loader>,
        known: Vec<Arc<dyn Format>>,
        path: &Path,
    ) -> Result<Self, Error> {
        let (folder, main) = Folder::holding(path)?;
        let root = folder.root().to_owned();
        let shelf = |loader| Shelf::new(loader, root.clone(), main.clone());
        let loaders: Vec<Loader> = [loader].into_iter().chain(more).collect();
        let served = loaders.iter().map(|loader| loader.mapping.clone()).collect();
        let shelves = loaders.into_iter().map(shelf).collect();
        let mut folders = Self {
            root,
            shelves,
            mappings: Mappings::new(served, known),
            skipped: BTreeMap::new(),
            index: None,
            is_index_behind: false,
            names: BTreeSet::new(),
            sweep: None,
        };

        let Some(absent) = folders.open_lone(path)? else { return Ok(folders) };
        if main.is_some() {
            return Err(absent);
        }
        folders.shelves.iter_mut().for_each(|shelf| shelf.forget(&None));
        let names = folders.list_root();
        folders.start_sweep_if_large();
        names.iter().for_each(|name| folders.visit(name, Loading::First));
        if folders.shelves.iter().all(|shelf| shelf.catalog().is_empty()) {
            return Err(absent);
        }
        Ok(folders)
    }

    /// The documents in service, of the first mapping.
    pub fn catalog(&self) -> Catalog {
        self.shelves[0].catalog().clone()
    }

    /// One for each mapping, in the order that they were given.
    pub fn catalogs(&self) -> Vec<Catalog> {
        self.shelves.iter().map(|shelf| shelf.catalog().clone()).collect()
    }

    /// Reloads entries whose files changed. Of a large catalog it compares only some, unless `all`,
    /// which also tries again those that failed. It returns how long to wait before the next call,
    /// which is a tenth of a second unless checking is costly.
    ///
    /// A folder that is stale or looks half-copied leaves the previous snapshot in service.
    pub fn refresh(&mut self, all: bool) -> Duration {
        let started = Instant::now();
        let mut due = self.hinted();
        let must_list = std::mem::take(&mut self.is_index_behind) || all;
        if self.index.as_ref().is_some_and(|index| must_list || index.check_unchanged().is_err()) {
            due.extend(self.list_root());
        }
        if self.start_sweep_if_large() || all || self.sweep.is_none() {
            due.extend(self.names.iter().cloned());
        }
        let loading = if all { Loading::ChangedOrFailed } else { Loading::Changed };
        let mut loads = Duration::ZERO;
        for name in &due {
            loads += self.timed_visit(name, loading);
        }
        let checking = started.elapsed().saturating_sub(loads);
        let sweeping = self.sweep_on();
        self.adopt_settled();

        let is_settling = self.shelves.iter().any(Shelf::is_settling);
        let pause = if self.sweep.is_some() { sweeping * SWEEP_REST } else { checking * REST };
        pause.clamp(MIN_INTERVAL, if is_settling { SETTLE } else { MAX_INTERVAL })
    }

    /// Loads the root's own documents. If it has none, it gives the error that says so.
    fn open_lone(&mut self, path: &Path) -> Result<Option<Error>, Error> {
        let mut absences = Vec::new();
        for shelf in &mut self.shelves {
            match shelf.open_lone(path) {
                Err(absent @ Error::NoDocument { .. }) => absences.push(absent),
                outcome => outcome?,
            }
        }
        if absences.len() == self.shelves.len() {
            return Ok(absences.into_iter().next());
        }
        absences.iter().for_each(|absent| tracing::warn!("{absent}"));
        self.names.insert(None);
        Ok(None)
    }

    /// Lists the root again, and gives the names that have come or gone.
    fn list_root(&mut self) -> BTreeSet<Name> {
        let index = self.index.insert(Folder::new(&self.root));
        let listed: BTreeSet<Name> = match index.subfolders() {
            Ok(names) => names.into_iter().map(Some).collect(),
            Err(error) => {
                tracing::warn!("{error}");
                self.shelves.iter().for_each(|shelf| shelf.catalog().condition().count_failure());
                return BTreeSet::new();
            }
        };
        let different: BTreeSet<_> = listed.symmetric_difference(&self.names).cloned().collect();
        // One that has gone stays until it is withdrawn, in case it is only being replaced.
        self.names.extend(different.iter().cloned());
        different
    }

    /// Says whether it did. Every entry is then to be visited, so that its folders are watched.
    fn start_sweep_if_large(&mut self) -> bool {
        let is_stale = self.sweep.as_ref().is_some_and(|sweep| sweep.hints.is_stale(&self.root));
        if !is_stale && (self.sweep.is_some() || self.names.len() <= LARGE) {
            return false;
        }
        // The old watches count against the same limit.
        self.sweep = None;
        self.sweep = Some(Sweep { at: None, hints: Hints::new(&self.root) });
        true
    }

    fn hinted(&mut self) -> BTreeSet<Name> {
        let Some(sweep) = &mut self.sweep else { return BTreeSet::new() };
        let hinted = sweep.hints.take().into_iter().map(Some);
        hinted.filter(|name| self.names.contains(name)).collect()
    }

    /// Compares the next few entries of a large catalog, and says how long that took.
    fn sweep_on(&mut self) -> Duration {
        let mut checking = Duration::ZERO;
        for _ in 0..self.names.len() {
            let Some(sweep) = self.sweep.as_mut().filter(|_| checking < SLICE) else { break };
            let mut later = self.names.range((Bound::Excluded(&sweep.at), Bound::Unbounded));
            sweep.at = later.next().or(self.names.first()).cloned().flatten();
            let name = sweep.at.clone();
            let started = Instant::now();
            let loads = self.timed_visit(&name, Loading::Changed);
            checking += started.elapsed().saturating_sub(loads);
        }
        checking
    }

    /// As [`visit`](Self::visit), and gives the time that went into loading.
    fn timed_visit(&mut self, name: &Name, loading: Loading) -> Duration {
        let is_unwatched = self
            .sweep
            .as_ref()
            .zip(name.as_ref())
            .is_some_and(|(sweep, name)| sweep.hints.lacks(name));
        let has_changed = self.shelves.iter_mut().any(|shelf| shelf.is_due(name, loading));
        if !has_changed && !is_unwatched {
            return Duration::ZERO;
        }
        let started = Instant::now();
        self.visit(name, loading);
        started.elapsed()
    }

    /// Loads the entry for each mapping whose files in it have changed.
    fn visit(&mut self, name: &Name, loading: Loading) {
        let is_quiet = self.names.len() > MAX_DESCRIBED;
        for shelf in &mut self.shelves {
            if shelf.is_due(name, loading) {
                shelf.load(name, loading, is_quiet);
            }
        }
        if let Some((sweep, folder)) = self.sweep.as_mut().zip(name.as_ref()) {
            sweep.hints.watch(folder, self.shelves.iter().flat_map(|shelf| shelf.visited(name)));
        }
        if loading == Loading::First {
            self.warn_if_skipped(name);
        }
    }

    fn adopt_settled(&mut self) {
        let is_quiet = self.names.len() > MAX_DESCRIBED;
        let settled: BTreeSet<Name> = self.shelves.iter().flat_map(Shelf::settled).collect();
        for name in settled {
            if let Some(folder) = name.as_ref().filter(|folder| !self.root.join(folder).is_dir()) {
                self.withdraw(folder);
                continue;
            }
            self.shelves.iter_mut().for_each(|shelf| shelf.adopt_if_settled(&name, is_quiet));
            self.warn_if_skipped(&name);
        }
    }

    fn withdraw(&mut self, folder: &str) {
        tracing::info!("withdrew {}", Printable(folder));
        let name = Some(folder.to_owned());
        self.names.remove(&name);
        self.is_index_behind = true;
        self.skipped.remove(folder);
        self.shelves.iter_mut().for_each(|shelf| shelf.forget(&name));
        if let Some(sweep) = &mut self.sweep {
            sweep.hints.forget(folder);
        }
    }

    fn warn_if_skipped(&mut self, name: &Name) {
        let Some(folder) = name else { return };
        let is_served = self.shelves.iter().any(|shelf| shelf.has_document(name));
        let Some(reason) = (!is_served).then(|| self.why_skipped(folder)).flatten() else {
            self.skipped.remove(folder);
            return;
        };
        if self.skipped.get(folder) != Some(&reason) {
            reason.warn(Some(folder));
        }
        self.skipped.insert(folder.clone(), reason);
    }

    fn why_skipped(&self, folder: &str) -> Option<Skipped> {
        let mut folder = Folder::new(self.root.join(folder));
        let files = folder.list("").ok()?;
        let json = folder.read(Index::PATH, Index::MAX_LEN as u64).ok();
        let index = json.and_then(|json| Index::from_json(&json).ok());
        self.mappings.skipped(Signs { files: &files, indexed: index.as_ref().map(Index::mapping) })
    }
}

/// The most entries that are all compared each time.
const LARGE: usize = 128;
/// The most entries whose files are named in the log. More would bury the warnings.
const MAX_DESCRIBED: usize = 32;
/// How much longer than a check the pause after it is.
const REST: u32 = 20;
/// With these, an idle large catalog takes a hundredth of a core.
const SLICE: Duration = Duration::from_micros(800);
const SWEEP_REST: u32 = 120;
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const MAX_INTERVAL: Duration = Duration::from_secs(2);
