//! One association of a client, within the settings' time limit.

use std::time::Duration;

use npamp_cc_doc::Incomplete;
use npamp_crypto::{KeyAlg, SigningKey};
use npamp_net::{Client, ConnectError, Locator, Remote};
use tokio::time::{Instant, timeout, timeout_at};

use crate::{Error, Result, Settings, Warning, keys, task};

/// An open association, and the time that is left for it.
pub(crate) struct Call<'a> {
    pub(crate) remote: Remote,
    settings: &'a Settings,
    deadline: Instant,
}

/// Whether the server has to know who is calling.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Caller {
    /// It is on the server's allow list, so it must prove a key that lasts.
    Known,
    /// Where no identity can be stored, a key for this run will do.
    Anyone,
}

pub(crate) async fn client(
    locator: &Locator,
    settings: &Settings,
    caller: Caller,
) -> Result<Client> {
    let mapping = settings.mapping_named(&locator.mapping)?;
    let servers_minimum = locator.min_profile;
    let owned = settings.clone();
    let configure =
        move || owned.identity.client_config(servers_minimum, |alg| identity(&owned, alg, caller));
    let mut config = task::blocking_within(settings.timeout, configure).await?;
    config.carriage.limits = settings.limits();
    config.carriage.limits.set_time = settings.timeout;
    config.tls = settings.tls.clone();
    Ok(Client::shared(config, mapping)
        .with_any_peer(settings.any_peer)
        .with_channel(settings.channel))
}

fn identity(settings: &Settings, alg: KeyAlg, caller: Caller) -> Result<SigningKey> {
    match keys::installed(settings, alg) {
        Err(error) if caller == Caller::Anyone && cannot_be_stored(&error) => {
            tracing::debug!("this run proves a key of its own: {error}");
            Ok(SigningKey::generate(alg)?)
        }
        outcome => outcome,
    }
}

/// An identity that is there but damaged is not one of these: its owner must hear of it.
fn cannot_be_stored(error: &Error) -> bool {
    match error {
        Error::NoHome => true,
        Error::Store(npamp_store::Error::Io { action, .. }) => *action != "read",
        _ => false,
    }
}

impl<'a> Call<'a> {
    pub(crate) async fn open(
        locator: &Locator,
        settings: &'a Settings,
        caller: Caller,
    ) -> Result<Self> {
        let deadline = Instant::now() + settings.timeout.min(LONGEST);
        let client = client(locator, settings, caller).await?;
        let connected = timeout_at(deadline, client.connect(locator)).await;
        let remote = connected.map_err(|_| ConnectError::TimedOut)??;
        if locator.peers.is_empty() {
            let peer = remote.association().negotiated().peer.handle();
            settings.events.warn(Warning::PeerUnchecked(peer));
        }
        Ok(Self { remote, settings, deadline })
    }

    /// Runs `transfer`, then closes the association while `finish` uses what it gave.
    pub(crate) async fn run<T, U, E: Into<Error>, F: Future<Output = Result<U>>>(
        &self,
        transfer: impl Future<Output = Result<T, E>>,
        finish: impl FnOnce(T) -> F,
    ) -> Result<U> {
        let transferred = || self.remote.association().transferred();
        let outcome =
            self.settings.events.during(timeout_at(self.deadline, transfer), transferred).await;
        // The peer gets our CLOSE, and any error report, while the output is written.
        let closed = timeout(CLOSE_PATIENCE, self.remote.association().close());
        let needs_no_answer = matches!(outcome, Ok(Ok(_)));
        // One turn for the driver to seal it, and one for QUIC's to send it.
        tokio::task::yield_now().await;
        tokio::task::yield_now().await;
        let finished = match outcome {
            Ok(Ok(value)) => finish(value).await,
            Ok(Err(error)) => Err(error.into()),
            Err(_) => Err(Error::Carriage(Incomplete::TimedOut(self.settings.timeout).into())),
        };
        // An error report could be lost to a reset while the peer is still sending. A lost CLOSE
        // only leaves the peer to its idle limit.
        if !needs_no_answer {
            let _ = closed.await;
        }
        finished
    }
}

const CLOSE_PATIENCE: Duration = Duration::from_millis(250);
/// Keeps a deadline within what an `Instant` can hold.
const LONGEST: Duration = Duration::from_hours(366 * 24);
