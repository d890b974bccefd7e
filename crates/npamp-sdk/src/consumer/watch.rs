//! Keeping a copy current, and asking the caller before it changes.

use std::future::pending;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt};
use npamp_net::ConnectError;
use npamp_origin::Subject;
use tempfile::TempDir;

use super::Run;
use super::copy::{ArrivalOf, Kept, VerifiedOf};
use crate::origin::Arrivals;
use crate::report::Changes;
use crate::{Error, ErrorKind, Origin, Result, Settings, Warning, task};

/// A report for each update that was verified and kept. It works only while it is polled.
///
/// A failure that waiting may mend is a [`Warning::Retrying`], and the last copy stays. Any other
/// is the last item: a bad locator, or before the first update a wrong peer, something uncovered
/// or a local failure.
pub struct Watch<T>(BoxStream<'static, Result<T>>);

impl<T: Send + 'static> Watch<T> {
    pub(super) async fn start<K: Kept<Report = T>>(
        from: Origin,
        copy: K,
        run: Run,
        gate: Option<Gate>,
    ) -> Result<Self> {
        let arrivals =
            from.follow(copy.subject(), run.verifier.clone(), &run.acceptor.settings).await?;
        let watcher = Watcher {
            arrivals,
            copy,
            run,
            gate,
            unwritten: None,
            expires: None,
            has_copy: false,
            last_warning: None,
        };
        let step = |watcher: Option<Watcher<K>>| async move {
            let mut watcher = watcher?;
            let outcome = watcher.next().await;
            let goes_on = outcome.is_ok();
            Some((outcome, goes_on.then_some(watcher)))
        };
        Ok(Self(stream::unfold(Some(watcher), step).fuse().boxed()))
    }

    /// The next update. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Result<T>> {
        self.0.next().await
    }
}

impl<T> Stream for Watch<T> {
    type Item = Result<T>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        self.0.poll_next_unpin(cx)
    }
}

struct Watcher<K: Kept> {
    arrivals: Arrivals<VerifiedOf<K>>,
    copy: K,
    run: Run,
    gate: Option<Gate>,
    /// An update whose write failed, to try again unless a newer one comes.
    unwritten: Option<ArrivalOf<K>>,
    /// When the copy stops being valid, until that has been said.
    expires: Option<SystemTime>,
    has_copy: bool,
    last_warning: Option<String>,
}

impl<K: Kept> Watcher<K> {
    async fn next(&mut self) -> Result<K::Report> {
        loop {
            match self.attempt().await {
                Ok(Some(report)) => return Ok(report),
                Ok(None) => {}
                Err(error) if self.is_fatal(&error) => return Err(error),
                Err(error) => self.warn_once(error.to_string()),
            }
        }
    }

    /// Waits for something to keep, and meanwhile says when the copy expires.
    async fn attempt(&mut self) -> Result<Option<K::Report>> {
        tokio::select! {
            Some(arrival) = self.arrivals.next() => {
                self.run.remember_revocations().await;
                self.ask_and_keep(arrival?).await
            }
            () = tokio::time::sleep(REWRITE_AFTER), if self.unwritten.is_some() => {
                let Some(arrival) = self.unwritten.take().filter(is_current::<K>) else { return Ok(None) };
                self.keep(arrival).await.map(Some)
            }
            at = expiry(self.expires) => {
                self.expires = None;
                self.warn(|copy| Warning::CopyExpired { at, copy });
                Ok(None)
            }
        }
    }

    async fn ask_and_keep(&mut self, arrival: ArrivalOf<K>) -> Result<Option<K::Report>> {
        let settings = self.run.acceptor.settings.clone();
        if let Some(gate) = &self.gate
            && !gate.admits(self.copy.clone(), arrival.clone(), settings).await?
        {
            self.warn(|copy| Warning::GateRefused { copy });
            return Ok(None);
        }
        // The gate takes time, and so may a caller who has stopped polling.
        if !is_current::<K>(&arrival) {
            self.warn_once("the update expired before it could be kept".into());
            return Ok(None);
        }
        self.keep(arrival).await.map(Some)
    }

    async fn keep(&mut self, arrival: ArrivalOf<K>) -> Result<K::Report> {
        let (copy, owned) = (self.copy.clone(), arrival.clone());
        let kept = self.run.acceptor.run(self.copy.path(), move |it| copy.keep(it, owned)).await;
        self.unwritten = None;
        match &kept {
            Ok(_) => {
                self.expires = K::Subject::valid_until(&arrival.verified);
                self.has_copy = true;
                self.last_warning = None;
            }
            Err(error) if error.kind() == ErrorKind::Local => self.unwritten = Some(arrival),
            Err(_) => {}
        }
        kept
    }

    fn is_fatal(&self, error: &Error) -> bool {
        match error {
            Error::Connect(ConnectError::WrongPeer { .. }) | Error::Uncovered(_) => !self.has_copy,
            Error::Store(npamp_store::Error::Unstable(_)) => false,
            _ if error.kind() == ErrorKind::Local => !self.has_copy,
            _ => error.kind() == ErrorKind::Usage,
        }
    }

    fn warn_once(&mut self, cause: String) {
        if self.last_warning.as_ref() == Some(&cause) {
            return;
        }
        self.last_warning = Some(cause.clone());
        self.warn(|copy| Warning::Retrying { cause, copy });
    }

    fn warn(&self, warning: impl FnOnce(Option<PathBuf>) -> Warning) {
        self.run.acceptor.settings.events.warn(warning(self.copy.path().map(Into::into)));
    }
}

fn is_current<K: Kept>(arrival: &ArrivalOf<K>) -> bool {
    K::Subject::valid_until(&arrival.verified).is_none_or(|until| SystemTime::now() < until)
}

/// Ends when the wall clock passes `at`. It looks again regularly, since the clock can jump.
async fn expiry(at: Option<SystemTime>) -> SystemTime {
    let Some(at) = at else { return pending().await };
    while let Ok(left) = at.duration_since(SystemTime::now()) {
        tokio::time::sleep(left.min(CLOCK_CHECK)).await;
    }
    at
}

/// Decides whether an update that has verified may replace a watch's copy.
#[derive(Clone)]
pub struct Gate(Arc<dyn Fn(Candidate) -> BoxFuture<'static, bool> + Send + Sync>);

/// An update that waits for a [`Gate`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// A scratch copy of it, as a file or a folder. Changing that changes nothing.
    pub path: PathBuf,
    /// How it differs from the copy. With no copy yet, everything is new.
    pub changes: Changes,
    _scratch: TempDir,
}

impl Gate {
    /// An update goes ahead only if `decide` gives `true`. A renewal of the same documents is not asked about.
    pub fn new<F: Future<Output = bool> + Send + 'static>(
        decide: impl Fn(Candidate) -> F + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |candidate| decide(candidate).boxed()))
    }

    pub(super) async fn admits<K: Kept>(
        &self,
        copy: K,
        arrival: ArrivalOf<K>,
        settings: Settings,
    ) -> Result<bool> {
        let prepare = move || {
            let [old, new] = copy.sides(&arrival, &settings)?;
            let changes = npamp_diff::compare(&*arrival.format, &old, &new);
            if changes.is_empty() {
                return Ok(None);
            }
            let scratch =
                tempfile::Builder::new().prefix("npamp-").tempdir().map_err(Error::System)?;
            let name = copy.path().and_then(Path::file_name);
            let path = scratch.path().join(name.unwrap_or(arrival.format.file_name().as_ref()));
            K::write_to(&path, &arrival)?;
            Ok(Some(Candidate { path, changes: Changes::new(changes), _scratch: scratch }))
        };
        match task::blocking(prepare).await? {
            Some(candidate) => Ok((self.0)(candidate).await),
            None => Ok(true),
        }
    }
}

const REWRITE_AFTER: Duration = Duration::from_millis(500);
const CLOCK_CHECK: Duration = Duration::from_secs(10);
