use std::sync::Arc;
use std::time::Instant;

use npamp_cc_doc::{Mapping, Role};
use npamp_link::Link;
use npamp_trust::{Policy, Verified};
use npamp_wire::Channel;

use crate::driver::Driver;
use crate::transport::Dialer;
use crate::{Config, ConnectError, Ending, Error, Locator, LocatorError, Remote, listing};

/// Connects to servers of one mapping. Clones are cheap.
#[derive(Clone)]
pub struct Client {
    pub(crate) config: Arc<Config>,
    mapping: Arc<dyn Mapping>,
    dialer: Arc<Dialer>,
    any_peer: bool,
    channel: Channel,
}

impl Client {
    /// A client that refuses a locator without a `peer`.
    pub fn new(config: Config, mapping: impl Mapping) -> Self {
        Self::shared(config, Arc::new(mapping))
    }

    /// As [`new`](Self::new), for a mapping chosen at run time.
    pub fn shared(config: Config, mapping: Arc<dyn Mapping>) -> Self {
        Self {
            dialer: Arc::new(Dialer::new(&config.tls)),
            config: Arc::new(config),
            mapping,
            any_peer: false,
            channel: Channel::BRIDGE,
        }
    }

    /// Accepts any server when a locator names none. Only a policy then vouches for a document.
    pub fn with_any_peer(self, any_peer: bool) -> Self {
        Self { any_peer, ..self }
    }

    /// Carries documents on the Discovery channel instead of Bridge, or back.
    pub fn with_channel(self, channel: Channel) -> Self {
        Self { channel, ..self }
    }

    /// Connects, fetches the main document and verifies it.
    pub async fn fetch(&self, locator: &Locator, policy: &Policy) -> Result<Verified, Error> {
        self.connect(locator).await?.fetch(Role::Main, policy).await
    }

    /// Opens an association, which closes when its last handle is dropped.
    pub async fn connect(&self, locator: &Locator) -> Result<Remote, Error> {
        let route = locator.route(self.mapping.clone())?;
        let mut config = Config::clone(&self.config).answer(route.clone(), |route| route);
        match (&locator.peers[..], &config.session.peers) {
            ([], None) if !self.any_peer => return Err(LocatorError::NoPeer.into()),
            ([], _) => {}
            (pinned, allowed) => {
                let is_allowed =
                    |peer: &_| allowed.as_ref().is_none_or(|allowed| allowed.contains(peer));
                config.session.peers = Some(pinned.iter().copied().filter(is_allowed).collect());
            }
        }
        let profile = config.session.min_profile.max(locator.min_profile);
        config.session.min_profile = profile;
        let mut generations = std::mem::take(&mut config.generations);
        generations.retain(|&generation| profile.is_offered_on(generation));
        if generations.is_empty() {
            return Err(
                ConnectError::Handshake(npamp_session::Error::NoProfile(profile).into()).into()
            );
        }

        let (limit, shared) = (config.session.handshake_timeout, config.share());
        let advertiser = listing::Advertiser::start(shared.clone());
        let established = async {
            let connection =
                self.dialer.dial(locator, &generations, shared.link.idle_timeout).await?;
            let link = Link::client(
                shared.link.clone(),
                connection.generation,
                locator.hello,
                Instant::now(),
            );
            let driver = Driver::new(
                link.map_err(failed)?,
                connection,
                shared.clone(),
                advertiser.subscribe(),
                Arc::default(),
            );
            driver.establish().await.map_err(failed)
        };
        let (mut driver, negotiated) = tokio::time::timeout(limit, established)
            .await
            .map_err(|_| ConnectError::TimedOut)??;
        let association = driver.handle(negotiated, false);
        tokio::spawn(async move {
            driver.run().await;
            drop(advertiser);
        });
        Ok(Remote::new(association, route)
            .with_entry(locator.entry.clone())
            .with_channel(self.channel))
    }
}

fn failed(ending: Ending) -> ConnectError {
    match ending {
        Ending::Session(npamp_session::Error::WrongPeer(found)) => {
            ConnectError::WrongPeer { found }
        }
        Ending::Session(npamp_session::Error::HandshakeTimeout) => ConnectError::TimedOut,
        Ending::ClosedByPeer => ConnectError::Refused(ending),
        _ => ConnectError::Handshake(ending),
    }
}
