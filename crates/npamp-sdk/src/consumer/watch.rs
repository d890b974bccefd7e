//! Keeping a copy current.

use std::future::pending;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use npamp_cc_doc::Mapping;
use npamp_net::ConnectError;
use npamp_origin::{Origin, Recall, Subject, Update};

use super::gate::{Gate, Gated};
use super::job::{self, Job, VerifiedBy};
use crate::keeper::Keeper;
use crate::origin::Reached;
use crate::report::Via;
use crate::{Error, ErrorKind, Result, Warning};

/// A report for each update that was verified and kept. It works only while it is polled.
///
/// A failure that waiting may mend is a [`Warning::Retrying`], and the last copy stays. Any other
/// is the last item: a bad locator, or before the first update a wrong peer, something uncovered
/// or a local failure.
pub struct Watch<T>(BoxStream<'static, Result<T>>);

impl<T: Send + 'static> Watch<T> {
    pub(super) fn new<J: Gated<Report = T>>(
        updates: Updates<J>,
        recall: Recall,
        job: J,
        keeper: Keeper,
        gate: Option<Gate>,
    ) -> Self {
        let watcher = Watcher {
            updates,
            recall,
            job,
            keeper,
            gate,
            unwritten: None,
            expires: None,
            has_copy: false,
            last_warning: None,
        };
        let step = |watcher: Option<Watcher<J>>| async move {
            let mut watcher = watcher?;
            let outcome = watcher.next().await;
            let goes_on = outcome.is_ok();
            Some((outcome, goes_on.then_some(watcher)))
        };
        Self(stream::unfold(Some(watcher), step).fuse().boxed())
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

type Updates<J> = BoxStream<'static, Result<Update<Reached, VerifiedBy<J>>>>;

struct Watcher<J: Job> {
    updates: Updates<J>,
    recall: Recall,
    job: J,
    keeper: Keeper,
    gate: Option<Gate>,
    /// An update whose write failed, to try again unless a newer one comes.
    unwritten: Option<Arrival<J>>,
    /// When the copy stops being valid, until that has been said.
    expires: Option<SystemTime>,
    has_copy: bool,
    last_warning: Option<String>,
}

struct Arrival<J: Job> {
    via: Via,
    mapping: Arc<dyn Mapping>,
    verified: VerifiedBy<J>,
    has_passed_gate: bool,
}

impl<J: Gated> Watcher<J> {
    async fn next(&mut self) -> Result<J::Report> {
        loop {
            match self.attempt().await {
                Ok(Some(report)) => return Ok(report),
                Ok(None) => {}
                Err(error) if self.is_fatal(&error) => return Err(error),
                Err(error) => self.warn_once(error.to_string()),
            }
        }
    }

    /// Keeps the next update, unless the gate refuses it.
    async fn attempt(&mut self) -> Result<Option<J::Report>> {
        let mut arrival = self.arrival().await?;
        if let Some(gate) = &self.gate
            && !arrival.has_passed_gate
        {
            let settings = self.keeper.settings.clone();
            if !gate
                .admits(
                    self.job.clone(),
                    arrival.mapping.clone(),
                    arrival.verified.clone(),
                    settings,
                )
                .await?
            {
                let copy = self.job.copy().map(Into::into);
                self.keeper.settings.events.warn(Warning::GateRefused { copy });
                return Ok(None);
            }
            arrival.has_passed_gate = true;
        }
        // The gate takes time, and so may a caller who has stopped polling.
        if !arrival.is_current() {
            self.warn_once("the update expired before it could be kept".into());
            return Ok(None);
        }
        self.keep(arrival).await.map(Some)
    }

    /// Waits for something to write, and meanwhile says when the copy expires.
    async fn arrival(&mut self) -> Result<Arrival<J>> {
        loop {
            tokio::select! {
                Some(update) = self.updates.next() => {
                    job::remember(&self.keeper, &self.recall).await;
                    let Update { origin, verified, .. } = update?;
                    return Ok(Arrival { via: origin.via(), mapping: origin.mapping().clone(), verified, has_passed_gate: false });
                }
                () = tokio::time::sleep(REWRITE_AFTER), if self.unwritten.is_some() => {
                    if let Some(arrival) = self.unwritten.take().filter(Arrival::is_current) {
                        return Ok(arrival);
                    }
                }
                at = expiry(self.expires) => {
                    self.expires = None;
                    let copy = self.job.copy().map(Into::into);
                    self.keeper.settings.events.warn(Warning::CopyExpired { at, copy });
                }
            }
        }
    }

    async fn keep(&mut self, arrival: Arrival<J>) -> Result<J::Report> {
        let Arrival { via, mapping, verified, .. } = &arrival;
        let kept = job::keep(
            self.job.clone(),
            self.keeper.clone(),
            via.clone(),
            mapping.clone(),
            verified.clone(),
        )
        .await;
        self.unwritten = None;
        match &kept {
            Ok(_) => {
                self.expires = arrival.valid_until();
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
        let copy = self.job.copy().map(Into::into);
        self.keeper.settings.events.warn(Warning::Retrying { cause, copy });
    }
}

impl<J: Job> Arrival<J> {
    fn valid_until(&self) -> Option<SystemTime> {
        J::Subject::valid_until(&self.verified)
    }

    fn is_current(&self) -> bool {
        self.valid_until().is_none_or(|until| SystemTime::now() < until)
    }
}

/// Ends when the wall clock passes `at`. It looks again regularly, since the clock can jump.
async fn expiry(at: Option<SystemTime>) -> SystemTime {
    let Some(at) = at else { return pending().await };
    while let Ok(left) = at.duration_since(SystemTime::now()) {
        tokio::time::sleep(left.min(CLOCK_CHECK)).await;
    }
    at
}

const REWRITE_AFTER: Duration = Duration::from_millis(500);
const CLOCK_CHECK: Duration = Duration::from_secs(10);
