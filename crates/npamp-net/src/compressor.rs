//! When sets are compressed: quickly at the first pull that asks, and then strongly in the background.
//!
//! Nothing is compressed at load, so a catalog costs only what is asked of it. The bounds are the
//! whole process's, however many servers it runs.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use npamp_cc_doc::{Bundle, DocumentSet, Effort, Selector};
use tokio::sync::Semaphore;

/// Compresses `set`, which is what `selector` selects from `bundle`, unless that was done.
pub(crate) async fn prepare(set: &Arc<DocumentSet>, bundle: &Arc<Bundle>, selector: &Selector) {
    if set.left_to_compress(Effort::Strong) == 0 {
        return;
    }
    if set.left_to_compress(Effort::Quick) <= MAX_INLINE_LEN {
        set.compress(Effort::Quick);
    } else {
        compress_aside(set.clone()).await;
    }
    Background::add(Job {
        bundle: Arc::downgrade(bundle),
        selector: selector.clone(),
        id: Id::of(set),
    });
}

/// Those who wait for a place mostly find the work done. It outlasts a cancelled pull, with its place.
async fn compress_aside(set: Arc<DocumentSet>) {
    static PLACES: Semaphore = Semaphore::const_new(QUICK_AT_ONCE);
    let place = PLACES.acquire().await;
    if set.left_to_compress(Effort::Quick) == 0 {
        return;
    }
    let compress = move || {
        set.compress(Effort::Quick);
        drop(place);
    };
    // If it fails, the set goes as it is.
    let _ = tokio::task::spawn_blocking(compress).await;
}

/// The sets that wait for the strong level. One thread runs while there are any.
struct Background {
    jobs: VecDeque<Job>,
    /// Of `jobs`, and of the one in progress.
    ids: BTreeSet<Id>,
    is_running: bool,
}

/// It names its set instead of holding it, so that one which leaves service is freed and skipped.
struct Job {
    bundle: Weak<Bundle>,
    selector: Selector,
    id: Id,
}

/// Tells the same work from other work. A mistake only puts a job off until the next pull.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Id {
    address: usize,
    len: usize,
}

impl Id {
    fn of(set: &DocumentSet) -> Self {
        Self { address: set.octets().as_ptr().addr(), len: set.left_to_compress(Effort::Strong) }
    }
}

impl Background {
    fn lock() -> MutexGuard<'static, Self> {
        static BACKGROUND: Mutex<Background> = Mutex::new(Background {
            jobs: VecDeque::new(),
            ids: BTreeSet::new(),
            is_running: false,
        });
        BACKGROUND.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A job that finds no room comes again with the next pull of its set.
    fn add(job: Job) {
        let mut background = Self::lock();
        if background.jobs.len() == MAX_JOBS || !background.ids.insert(job.id) {
            return;
        }
        background.jobs.push_back(job);
        if !background.is_running {
            let thread = std::thread::Builder::new().name("npamp-compress".into());
            background.is_running = thread.spawn(Self::run).is_ok();
        }
    }

    fn run() {
        npamp_os::process::lower_thread_priority();
        while let Some(job) = Self::next() {
            let set = job.bundle.upgrade().and_then(|bundle| bundle.select(&job.selector).ok());
            if let Some(set) = set {
                set.compress(Effort::Strong);
            }
            Self::lock().ids.remove(&job.id);
        }
    }

    fn next() -> Option<Job> {
        let mut background = Self::lock();
        let job = background.jobs.pop_front();
        background.is_running = job.is_some();
        job
    }
}

/// Under a millisecond of work.
const MAX_INLINE_LEN: usize = 128 << 10;
const QUICK_AT_ONCE: usize = 2;
const MAX_JOBS: usize = 4096;
