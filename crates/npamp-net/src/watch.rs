//! Following a server's documents through a Discovery subscription.

use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt};
use npamp_cc_doc::{Incomplete, Role};
use npamp_disc::{Body, Filter, Record};
use npamp_origin::{Feed, Subject, Verifier, Whole};
use npamp_trust::{Policy, Verified, VerifiedBundle};

use crate::listing::tool_name;
use crate::{Client, Error, Locator, Remote, Subscription};

/// A server's entry as a [`Feed`]. It connects when first asked, and again after a loss.
pub struct Subscriber {
    client: Client,
    locator: Locator,
    connection: Option<Connection>,
}

struct Connection {
    remote: Remote,
    subscription: Subscription,
}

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
        self.follow(locator, role, policy)
    }

    /// As [`watch`](Self::watch), for the main document together with its sources.
    pub fn watch_all(
        &self,
        locator: Locator,
        policy: Policy,
    ) -> impl Stream<Item = Result<VerifiedBundle, Error>> + Send + Unpin + use<> {
        self.follow(locator, Whole, policy)
    }

    /// The changes at `locator`, for [`npamp_origin::watch`].
    pub fn subscriber(&self, locator: Locator) -> Subscriber {
        Subscriber { client: self.clone(), locator, connection: None }
    }

    fn follow<S: Subject>(
        &self,
        locator: Locator,
        subject: S,
        policy: Policy,
    ) -> impl Stream<Item = Result<S::Verified, Error>> + Send + Unpin + use<S> {
        let carriage = &self.config.carriage;
        let verifier = Verifier::within(policy, carriage.registry.clone(), &carriage.limits);
        let updates = npamp_origin::watch(self.subscriber(locator), subject, verifier);
        until_unusable(updates.map_ok(|update| update.verified).boxed())
    }
}

/// Ends `updates` after an error that no retry mends.
fn until_unusable<T: 'static + Send>(updates: Updates<T>) -> Updates<T> {
    let step = |updates: Option<Updates<T>>| async move {
        let mut updates = updates?;
        let outcome = updates.next().await?;
        let goes_on = !matches!(outcome, Err(Error::Locator(_)));
        Some((outcome, goes_on.then_some(updates)))
    };
    stream::unfold(Some(updates), step).boxed()
}

type Updates<T> = BoxStream<'static, Result<T, Error>>;

impl Feed for Subscriber {
    type Origin = Remote;

    async fn next(&mut self, retry: Option<Duration>) -> Result<Remote, Error> {
        let mut connection = match self.connection.take() {
            Some(mut connection) => {
                let patience = retry.unwrap_or(Duration::MAX);
                if let Ok(changed) = tokio::time::timeout(patience, connection.changed()).await {
                    changed?;
                }
                connection
            }
            None => {
                tokio::time::sleep(retry.unwrap_or_default()).await;
                Connection::open(&self.client, &self.locator).await?
            }
        };
        // One fetch answers every change so far. A lost association shows in it.
        while let Some(Ok(_)) = connection.subscription.next().now_or_never() {}
        Ok(self.connection.insert(connection).remote.clone())
    }
}

impl Connection {
    /// The subscription is in place before the first fetch, so no change falls between them.
    async fn open(client: &Client, locator: &Locator) -> Result<Self, Error> {
        let remote = client.connect(locator).await?;
        let name = tool_name(remote.route(), remote.entry.as_deref());
        let mut filter = Filter::default();
        filter.kinds = Some(vec![TOOL]);
        filter.name_prefix = Some(name[..name.floor_char_boundary(256)].to_owned());
        let mut subscription = remote.association().subscribe(filter)?;
        let limit = client.config.carriage.limits.stall;
        let stalled = |_| npamp_cc_doc::Error::from(Incomplete::Stalled(limit));
        tokio::time::timeout(limit, subscription.next()).await.map_err(stalled)??;
        Ok(Self { remote, subscription })
    }

    async fn changed(&mut self) -> Result<(), Error> {
        let entry = self.remote.entry.as_deref();
        let ours = tool_name(self.remote.route(), entry);
        // A bare locator also fits a catalog of one entry, whatever its name.
        let is_ours = |record: &Record| matches!(&record.body, Body::Tool { name, .. } if entry.is_none() || *name == ours);
        loop {
            let (added, withdrawn) = self.subscription.next().await?;
            if added.iter().chain(&withdrawn).any(is_ours) {
                return Ok(());
            }
        }
    }
}

const TOOL: u64 = 3;
