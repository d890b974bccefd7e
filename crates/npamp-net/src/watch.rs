//! Following a document as it changes.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use npamp_cc_doc::Role;
use npamp_disc::{Body, Filter, Record};
use npamp_trust::{History, Policy, Verified, VerifiedBundle};

use crate::listing::tool_name;
use crate::{Client, Error, Locator, Remote, Subscription};

impl Client {
    /// The document now, and again each time it or its proofs change.
    ///
    /// An error does not end the stream, unless the locator is unusable: it reconnects with
    /// back-off. It never yields a release older than one it has yielded.
    pub fn watch(
        &self,
        locator: Locator,
        role: Role,
        policy: Policy,
    ) -> impl Stream<Item = Result<Verified, Error>> + Send + Unpin + use<> {
        Watcher::new(self, locator, policy, role).into_stream()
    }

    /// As [`watch`](Self::watch), for the main document together with its sources.
    pub fn watch_all(
        &self,
        locator: Locator,
        policy: Policy,
    ) -> impl Stream<Item = Result<VerifiedBundle, Error>> + Send + Unpin + use<> {
        Watcher::new(self, locator, policy, All).into_stream()
    }
}

/// One document, or all of them.
trait Subject: Send + Sync + 'static {
    type Item: Clone + Send + Sync;
    fn fetch<'a>(
        &'a self,
        remote: &'a Remote,
        policy: &'a Policy,
    ) -> BoxFuture<'a, Result<Self::Item, Error>>;
    fn main(item: &Self::Item) -> &Verified;
    fn same(old: &Self::Item, new: &Self::Item) -> bool;
}

struct All;

impl Subject for Role {
    type Item = Verified;

    fn fetch<'a>(
        &'a self,
        remote: &'a Remote,
        policy: &'a Policy,
    ) -> BoxFuture<'a, Result<Verified, Error>> {
        remote.fetch(self.clone(), policy).boxed()
    }

    fn main(item: &Verified) -> &Verified {
        item
    }

    fn same(old: &Verified, new: &Verified) -> bool {
        old.set() == new.set()
    }
}

impl Subject for All {
    type Item = VerifiedBundle;

    fn fetch<'a>(
        &'a self,
        remote: &'a Remote,
        policy: &'a Policy,
    ) -> BoxFuture<'a, Result<VerifiedBundle, Error>> {
        remote.fetch_all(policy).boxed()
    }

    fn main(item: &VerifiedBundle) -> &Verified {
        item.main()
    }

    fn same(old: &VerifiedBundle, new: &VerifiedBundle) -> bool {
        old.bundle() == new.bundle()
    }
}

struct Watcher<S: Subject> {
    client: Client,
    locator: Locator,
    policy: Policy,
    subject: S,
    connection: Option<(Remote, Subscription)>,
    history: History,
    last: Option<S::Item>,
    /// Failures since the last success. After one, a fetch is retried without a change.
    failures: u32,
}

impl<S: Subject> Watcher<S> {
    fn new(client: &Client, locator: Locator, policy: Policy, subject: S) -> Self {
        Self {
            client: client.clone(),
            locator,
            policy,
            subject,
            connection: None,
            history: History::default(),
            last: None,
            failures: 0,
        }
    }

    fn into_stream(self) -> impl Stream<Item = Result<S::Item, Error>> + Send + Unpin {
        let step = |watcher: Option<Self>| async {
            let mut watcher = watcher?;
            let item = watcher.next().await;
            let goes_on = !matches!(item, Err(Error::Locator(_)));
            Some((item, goes_on.then_some(watcher)))
        };
        stream::unfold(Some(self), step).boxed()
    }

    async fn next(&mut self) -> Result<S::Item, Error> {
        loop {
            let outcome = self.refresh().await;
            self.failures = if outcome.is_ok() { 0 } else { self.failures.saturating_add(1) };
            let item = outcome?;
            if !self.last.as_ref().is_some_and(|last| S::same(last, &item)) {
                return Ok(self.last.insert(item).clone());
            }
        }
    }

    /// Waits for a reason to fetch, and fetches.
    async fn refresh(&mut self) -> Result<S::Item, Error> {
        let pause = self.back_off()?;
        let connection = match self.connection.take() {
            Some((remote, mut subscription)) => {
                let retry = if self.failures > 0 { pause } else { Duration::MAX };
                tokio::time::timeout(retry, changed(&remote, &mut subscription))
                    .await
                    .unwrap_or(Ok(()))?;
                (remote, subscription)
            }
            None => {
                tokio::time::sleep(pause).await;
                self.subscribe().await?
            }
        };
        let (remote, subscription) = self.connection.insert(connection);
        // One fetch answers every change so far. A lost association shows in it.
        while let Some(Ok(_)) = subscription.next().now_or_never() {}
        let item = self.subject.fetch(remote, &self.policy).await?;
        self.history.admit(&self.policy, S::main(&item))?;
        Ok(item)
    }

    /// The subscription is in place before the first fetch, so no change falls between them.
    async fn subscribe(&self) -> Result<(Remote, Subscription), Error> {
        let remote = self.client.connect(&self.locator).await?;
        let mut filter = Filter::default();
        filter.kinds = Some(vec![TOOL]);
        let name = tool_name(remote.route(), remote.entry.as_deref());
        filter.name_prefix = Some(name[..name.floor_char_boundary(256)].to_owned());
        let mut subscription = remote.association().subscribe(filter)?;
        let limit = remote.association().shared.link.carriage.limits.stall;
        let stalled = |_| npamp_cc_doc::Error::from(npamp_cc_doc::Incomplete::Stalled(limit));
        tokio::time::timeout(limit, subscription.next()).await.map_err(stalled)??;
        Ok((remote, subscription))
    }

    /// It doubles with each failure, and half of it is random so that watchers spread out.
    fn back_off(&self) -> Result<Duration, Error> {
        let Some(doublings) = self.failures.checked_sub(1) else { return Ok(Duration::ZERO) };
        let ceiling = (FIRST_PAUSE * (1 << doublings.min(10))).min(LONGEST_PAUSE);
        let [draw] = npamp_crypto::random()?;
        Ok(ceiling / 512 * (256 + u32::from(draw)))
    }
}

async fn changed(remote: &Remote, subscription: &mut Subscription) -> Result<(), Error> {
    let ours = tool_name(remote.route(), remote.entry.as_deref());
    // A bare locator also fits a catalog of one entry, whatever its name.
    let is_ours = |record: &Record| matches!(&record.body, Body::Tool { name, .. } if remote.entry.is_none() || *name == ours);
    loop {
        let (added, withdrawn) = subscription.next().await?;
        if added.iter().chain(&withdrawn).any(is_ours) {
            return Ok(());
        }
    }
}

const TOOL: u64 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
