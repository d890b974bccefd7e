//! Running file work off the I/O threads.

use std::panic::resume_unwind;
use std::time::Duration;
use std::{io, thread};

use crate::{Error, Result};

/// Runs `work` on a thread that may block. It runs to its end even if the future is dropped.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let joined = tokio::task::spawn_blocking(work).await;
    joined.map_err(|error| Error::System(io::Error::other(error)))?
}

/// As [`blocking`], but a pipe that nobody opens cannot keep the caller waiting past `limit`.
pub(crate) async fn blocking_within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::time::timeout(limit.saturating_add(GRACE), blocking(work)).await;
    outcome.map_err(|_| Error::Blocked(limit))?
}

/// Runs `here` on this thread, and `aside` meanwhile on another if one is to be had.
pub(crate) fn both<A, B: Send>(here: impl FnOnce() -> A, aside: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, &aside);
        let first = here();
        match thread {
            Ok(thread) => (first, thread.join().unwrap_or_else(|panic| resume_unwind(panic))),
            Err(_) => (first, aside()),
        }
    })
}

/// A wait for a lock ends at the limit by itself, with an error that names the lock.
pub(crate) const GRACE: Duration = Duration::from_millis(500);
