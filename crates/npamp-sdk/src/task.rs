//! Running file work off the I/O threads.

use std::io;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch;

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

/// The future that waits for blocking work, and whose runtime that work may use.
pub(crate) struct Waiter {
    runtime: Handle,
    /// It closes when that future is dropped.
    is_waiting: watch::Receiver<()>,
}

impl Waiter {
    /// As [`blocking`], for work that has futures to wait for between its steps.
    pub(crate) async fn of<T: Send + 'static>(
        work: impl FnOnce(Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (_until_dropped, is_waiting) = watch::channel(());
        let waiter = Self { runtime: Handle::current(), is_waiting };
        blocking(move || work(waiter)).await
    }

    /// Runs `future`, and drops it as soon as the caller is.
    pub(crate) fn wait_for<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        let mut is_waiting = self.is_waiting.clone();
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = is_waiting.changed() => Err(abandoned()),
                outcome = future => outcome,
            }
        })
    }

    pub(crate) fn check_is_waiting(&self) -> Result<()> {
        self.is_waiting.has_changed().map(drop).map_err(|_| abandoned())
    }
}

fn abandoned() -> Error {
    Error::System(io::ErrorKind::Interrupted.into())
}

/// A wait for a lock ends at the limit by itself, with an error that names the lock.
pub(crate) const GRACE: Duration = Duration::from_millis(500);
