//! Doing many jobs side by side. No thread outlives the call, so a process may fork afterwards.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, panic, thread};

/// What `work` gives for each of `items`, in their order, with up to `at_once` in progress.
pub fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    at_once: usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_one = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let take_all = || Vec::from_iter(iter::from_fn(take_one));
    let mut done = thread::scope(|scope| {
        // Where no thread can be started, this one does it all.
        let start = |_| thread::Builder::new().spawn_scoped(scope, take_all).ok();
        let helpers: Vec<_> = (1..at_once.min(items.len())).filter_map(start).collect();
        let mut done = take_all();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}

/// How many threads are worth starting to read or hash `count` files.
pub fn for_files(count: usize) -> usize {
    match count / FILES_A_THREAD {
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, |cores| most.min(cores.get())),
    }
}

const FILES_A_THREAD: usize = 256;
