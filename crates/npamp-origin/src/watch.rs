//! Following documents as they change.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use npamp_trust::History;

use crate::{Feed, Origin, Subject, Verifier};

/// What a watch found.
#[non_exhaustive]
pub struct Update<O, T> {
    /// Where it came from.
    pub origin: O,
    /// What was verified.
    pub verified: T,
}

/// `subject` now, and again each time it or its proofs change.
///
/// The stream never ends: after an error it tries again, with back-off. It never yields a release
/// older than one that it has yielded.
pub fn watch<F: Feed, S: Subject>(
    feed: F,
    subject: S,
    verifier: Verifier,
) -> BoxStream<'static, Outcome<F::Origin, S>> {
    let watcher =
        Watcher { feed, subject, verifier, history: History::default(), last: None, pauses: None };
    let step = |mut watcher: Watcher<F, S>| async move { Some((watcher.next().await, watcher)) };
    stream::unfold(watcher, step).boxed()
}

type Outcome<O, S> = Result<Update<O, <S as Subject>::Verified>, <O as Origin>::Error>;

struct Watcher<F, S: Subject> {
    feed: F,
    subject: S,
    verifier: Verifier,
    history: History,
    last: Option<S::Verified>,
    /// Present since a failure, until the next success.
    pauses: Option<ExponentialBackoff>,
}

impl<F: Feed, S: Subject> Watcher<F, S> {
    async fn next(&mut self) -> Outcome<F::Origin, S> {
        loop {
            let update = match self.refresh().await {
                Ok(update) => update,
                Err(error) => {
                    self.pauses.get_or_insert_with(|| BACK_OFF.build());
                    return Err(error);
                }
            };
            self.pauses = None;
            if !self.last.as_ref().is_some_and(|last| S::is_same(last, &update.verified)) {
                self.last = Some(update.verified.clone());
                return Ok(update);
            }
        }
    }

    async fn refresh(&mut self) -> Outcome<F::Origin, S> {
        let retry = self.pauses.as_mut().and_then(Iterator::next);
        let origin = self.feed.next(retry).await?;
        let verified = self.subject.fetch(&self.verifier, &origin).await?;
        self.history.admit(&self.verifier.policy, S::lead(&verified))?;
        Ok(Update { origin, verified })
    }
}

/// The jitter adds up to as much again, so that watchers spread out.
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(5))
    .with_jitter()
    .without_max_times();
