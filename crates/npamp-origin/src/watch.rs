//! What is fetched, and following it as it changes.

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use npamp_cc_doc::Role;
use npamp_trust::{History, Verified, VerifiedBundle};

use crate::{Feed, Origin, Verifier};

/// What is fetched: the document in one [`Role`], or the [`Whole`] bundle.
pub trait Subject: Send + Sync + 'static {
    /// What a fetch gives.
    type Verified: Clone + Send + Sync + 'static;

    /// Fetches and verifies it.
    fn fetch<O: Origin>(
        &self,
        verifier: &Verifier,
        origin: &O,
    ) -> impl Future<Output = Result<Self::Verified, O::Error>> + Send;

    /// The document whose release stands for the whole fetch.
    fn lead(verified: &Self::Verified) -> &Verified;

    /// When the first release or key binding that it rests on ends.
    fn valid_until(verified: &Self::Verified) -> Option<SystemTime>;

    /// Whether two fetches have the same documents and proofs.
    fn is_same(old: &Self::Verified, new: &Self::Verified) -> bool;
}

/// The main document together with its sources.
#[derive(Clone, Copy, Debug)]
pub struct Whole;

impl Subject for Role {
    type Verified = Verified;

    async fn fetch<O: Origin>(
        &self,
        verifier: &Verifier,
        origin: &O,
    ) -> Result<Verified, O::Error> {
        verifier.fetch(origin, self.clone()).await
    }

    fn lead(verified: &Verified) -> &Verified {
        verified
    }

    fn valid_until(verified: &Verified) -> Option<SystemTime> {
        verified.valid_until()
    }

    fn is_same(old: &Verified, new: &Verified) -> bool {
        old.set() == new.set()
    }
}

impl Subject for Whole {
    type Verified = VerifiedBundle;

    async fn fetch<O: Origin>(
        &self,
        verifier: &Verifier,
        origin: &O,
    ) -> Result<VerifiedBundle, O::Error> {
        verifier.fetch_all(origin).await
    }

    fn lead(verified: &VerifiedBundle) -> &Verified {
        verified.main()
    }

    fn valid_until(verified: &VerifiedBundle) -> Option<SystemTime> {
        verified.valid_until()
    }

    fn is_same(old: &VerifiedBundle, new: &VerifiedBundle) -> bool {
        old.bundle() == new.bundle()
    }
}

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
