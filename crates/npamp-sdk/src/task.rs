//! Running file work off the I/O threads.

use std::io;
use std::time::Duration;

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

/// A wait for a lock ends at the limit by itself, with an error that names the lock.
pub(crate) const GRACE: Duration = Duration::from_millis(500);
