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
        // An identity that is there but damaged is not one of these: its owner must hear of it.
        Err(error @ (Error::NoHome | Error::Store(npamp_store::Error::Unwritable(_))))
            if caller == Caller::Anyone =>
        {
            tracing::debug!("this run proves a key of its own: {error}");
            Ok(SigningKey::generate(alg)?)
        }
        outcome => outcome,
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

    /// Runs `transfer`, and closes the association.
    pub(crate) async fn run<T, E: Into<Error>>(
        &self,
        transfer: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let transferred = || self.remote.association().transferred();
        let outcome =
            self.settings.events.during(timeout_at(self.deadline, transfer), transferred).await;
        let closed = timeout(CLOSE_PATIENCE, self.remote.association().close());
        let error = match outcome {
            Ok(Ok(value)) => {
                // One turn for the driver to seal our CLOSE, and one for QUIC's to send it. If
                // it is lost, that only leaves the peer to its idle limit.
                tokio::task::yield_now().await;
                tokio::task::yield_now().await;
                return Ok(value);
            }
            Ok(Err(error)) => error.into(),
            Err(_) => Error::Carriage(Incomplete::TimedOut(self.settings.timeout).into()),
        };
        // An error report could be lost to a reset while the peer is still sending.
        let _ = closed.await;
        Err(error)
    }
}

const CLOSE_PATIENCE: Duration = Duration::from_millis(250);
/// Keeps a deadline within what an `Instant` can hold.
const LONGEST: Duration = Duration::from_hours(366 * 24);
