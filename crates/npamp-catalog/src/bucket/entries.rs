//! What a replica knows of each entry, and when it loads one. Nothing here waits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use lru::LruCache;
use npamp_cc_doc::Bundle;
use npamp_store::Error;
use npamp_wire::Printable;
use tokio::sync::Mutex;

use super::versions::Versions;
use crate::Condition;
use crate::catalog::{Listing, Summary, select};
use crate::condition::Expiry;

pub(super) struct Entries {
    entries: BTreeMap<Option<String>, Entry>,
    cache: Cache,
    pub(super) condition: Condition,
}

struct Entry {
    version: String,
    /// The version whose load ended last, whatever came of it.
    tried: Option<String>,
    /// How often this version has put another snapshot in service, after a setback. Watchers that
    /// were given the earlier one must hear of it.
    recoveries: u32,
    turn: Arc<Mutex<()>>,
    setback: Option<Setback>,
    expiry: Expiry,
}

/// A load that failed.
struct Setback {
    at: Instant,
    /// How long until it is tried again without a request.
    pause: Duration,
    /// For a request that finds nothing cached.
    error: npamp_cc_doc::Error,
    warning: String,
}

/// One entry, from when it is listed until it is withdrawn.
#[derive(Clone)]
pub(super) struct Handle {
    pub(super) name: Option<String>,
    /// Held during a load of any version, so that requests share it and none overtakes another.
    pub(super) turn: Arc<Mutex<()>>,
}

pub(super) type Answer = Result<Arc<Bundle>, npamp_cc_doc::Error>;

pub(super) enum Next {
    Answer(Answer),
    Load(Job),
}

pub(super) struct Job {
    version: String,
    pub(super) previous: Option<Arc<Bundle>>,
}

impl Entries {
    pub(super) fn new(cache_size: u64) -> Self {
        Self {
            entries: BTreeMap::new(),
            cache: Cache::new(cache_size),
            condition: Condition::default(),
        }
    }

    /// Nothing of a withdrawn entry is kept, so a successor of its name cannot fall back on it.
    pub(super) fn update(&mut self, versions: Versions) {
        for (name, _) in self.entries.extract_if(.., |name, _| !versions.contains_key(name)) {
            tracing::info!("withdrew {}", Printable(name.as_deref().unwrap_or("the document")));
            self.cache.remove(&name);
            self.condition.set_expiry(&name, None);
        }
        let now = SystemTime::now();
        for (name, version) in versions {
            let entry = self.entries.entry(name.clone()).or_insert_with(Entry::new);
            if entry.version != version {
                entry.version = version;
                entry.recoveries = 0;
                entry.setback = None;
            }
            entry.expiry.announce(name.as_deref(), now);
        }
    }

    pub(super) fn listing(&self) -> Listing {
        self.entries.iter().map(|(name, entry)| (name.clone(), entry.summary())).collect()
    }

    pub(super) fn summary(&self, name: &Option<String>) -> Option<Summary> {
        self.entries.get(name).map(Entry::summary)
    }

    /// The entries to load again although nobody asks.
    pub(super) fn due(&self) -> Vec<Handle> {
        let due = self.entries.iter().filter(|(_, entry)| entry.is_due());
        due.map(|(name, entry)| Handle { name: name.clone(), turn: entry.turn.clone() }).collect()
    }

    pub(super) fn select(&self, name: Option<&str>) -> Result<Handle, npamp_cc_doc::Error> {
        let (name, entry) = select(&self.entries, name)?;
        Ok(Handle { name: name.clone(), turn: entry.turn.clone() })
    }

    pub(super) fn next(&mut self, handle: &Handle) -> Next {
        let Some(entry) = self.entries.get(&handle.name).filter(|entry| entry.is(handle)) else {
            return Next::Answer(Err(withdrawn()));
        };
        let previous = match self.cache.get(&handle.name) {
            Some(cached) if cached.version == entry.version => {
                return Next::Answer(Ok(cached.bundle));
            }
            cached => cached.map(|cached| cached.bundle),
        };
        let recent = entry.setback.as_ref().filter(|setback| setback.at.elapsed() < RETRY_AFTER);
        match (recent, previous) {
            (Some(_), Some(previous)) => Next::Answer(Ok(previous)),
            (Some(Setback { error, .. }), None) => Next::Answer(Err(error.clone())),
            (_, previous) => Next::Load(Job { version: entry.version.clone(), previous }),
        }
    }

    pub(super) fn finish(
        &mut self,
        handle: &Handle,
        job: Job,
        outcome: Result<npamp_store::Loaded, Error>,
    ) -> Answer {
        let name = &handle.name;
        let Some(entry) = self.entries.get_mut(name).filter(|entry| entry.is(handle)) else {
            return Err(withdrawn());
        };
        entry.tried = Some(job.version.clone());
        if outcome.is_err() && entry.setback.is_none() {
            self.condition.count_failure();
        }
        let loaded = match outcome {
            Ok(loaded) => loaded,
            Err(error) => {
                let effect = match job.previous {
                    Some(_) => "the previous version stays in service",
                    None => "not served",
                };
                entry.set_back(name, &job, format!("{effect}: {error}"), error.for_peer());
                return job.previous.ok_or_else(|| error.for_peer());
            }
        };

        if job.previous.as_deref() != Some(&loaded.bundle) {
            loaded.remarks().iter().for_each(|warning| tracing::warn!("{}", Printable(warning)));
            entry.expiry = Expiry::of(&loaded);
            self.condition.set_expiry(name, entry.expiry.first());
            if entry.setback.is_some() {
                entry.recoveries = entry.recoveries.wrapping_add(1);
            }
        }
        entry.setback = None;
        let bundle = Arc::new(loaded.bundle);
        self.cache.insert(name.clone(), Cached { version: job.version, bundle: bundle.clone() });
        Ok(bundle)
    }
}

impl Entry {
    fn new() -> Self {
        Self {
            version: String::new(),
            tried: None,
            recoveries: 0,
            turn: Arc::default(),
            setback: None,
            expiry: Expiry::default(),
        }
    }

    fn is(&self, handle: &Handle) -> bool {
        Arc::ptr_eq(&self.turn, &handle.turn)
    }

    /// After a setback, a watcher that got an answer waits. After a change, the expiry is that of
    /// a release which may have been renewed.
    fn is_due(&self) -> bool {
        match &self.setback {
            Some(setback) => setback.at.elapsed() >= setback.pause,
            None => self.tried.as_ref().is_some_and(|tried| *tried != self.version),
        }
    }

    fn summary(&self) -> Summary {
        Summary::new(match self.recoveries {
            0 => self.version.clone(),
            count => format!("{}.{count}", self.version),
        })
    }

    fn set_back(
        &mut self,
        name: &Option<String>,
        job: &Job,
        warning: String,
        error: npamp_cc_doc::Error,
    ) {
        let last = self.setback.take();
        if last.as_ref().is_none_or(|last| last.warning != warning) {
            let entry = name.as_deref().map(Printable).map(tracing::field::display);
            tracing::warn!(entry, "{warning}");
        }
        // A later version has been announced, and its first request loads it.
        if job.version != self.version {
            return;
        }
        let pause = last.map_or(RETRY_AFTER, |last| (last.pause * 2).min(MAX_PAUSE));
        self.setback = Some(Setback { at: Instant::now(), pause, error, warning });
    }
}

fn withdrawn() -> npamp_cc_doc::Error {
    npamp_cc_doc::Error::not_delivered("the entry has been withdrawn")
}

pub(super) struct Cache {
    limit: u64,
    size: u64,
    entries: LruCache<Option<String>, Cached>,
}

#[derive(Clone)]
pub(super) struct Cached {
    /// The listing's version when it was loaded.
    pub(super) version: String,
    pub(super) bundle: Arc<Bundle>,
}

impl Cache {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, size: 0, entries: LruCache::unbounded() }
    }

    pub(super) fn get(&mut self, name: &Option<String>) -> Option<Cached> {
        self.entries.get(name).cloned()
    }

    pub(super) fn remove(&mut self, name: &Option<String>) {
        if let Some(removed) = self.entries.pop(name) {
            self.size -= removed.bundle.size();
        }
    }

    /// An entry larger than the whole limit is not kept, and evicts nothing.
    pub(super) fn insert(&mut self, name: Option<String>, cached: Cached) {
        self.remove(&name);
        if cached.bundle.size() > self.limit {
            return;
        }
        self.size += cached.bundle.size();
        self.entries.put(name, cached);
        while self.size > self.limit
            && let Some((_, oldest)) = self.entries.pop_lru()
        {
            self.size -= oldest.bundle.size();
        }
    }
}

const RETRY_AFTER: Duration = Duration::from_secs(2);
const MAX_PAUSE: Duration = Duration::from_secs(10);
