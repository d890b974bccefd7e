use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{ProtocolId, Route};
use npamp_crypto::SigningKey;
use npamp_wire::Generation;

use crate::{Provider, Receiver, Tls};

/// One end's identity, limits and services. A client and a server take the same.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Identities, allowed peers, profiles and channels.
    pub session: npamp_session::Config,
    /// Routes, limits on sets, the registry and the authorizer.
    pub carriage: npamp_cc_doc::Config,
    /// The generations to offer, the preferred one first.
    pub generations: Vec<Generation>,
    /// How long a peer may stay silent, or leave output unread. A client pings after a third of it.
    pub idle_timeout: Duration,
    /// Whether pulls ask for compression, and the peer's that do may get it. It is on by default.
    pub compression: bool,
    /// The outer TLS layer.
    pub tls: Tls,
    /// Whether a server logs each pull that it answers with a set, under [`ACCESS_LOG`](crate::ACCESS_LOG).
    pub access_log: bool,
    pub(crate) providers: Vec<(ProtocolId, Arc<dyn Provider>)>,
    pub(crate) receivers: Vec<(ProtocolId, Arc<dyn Receiver>)>,
}

/// With the open sets, fewer than the 4,096 unanswered requests at which a server drops its peer.
const PULLS_AHEAD: usize = 4000;

impl Config {
    /// An end that proves `identity`, and answers no request yet.
    pub fn new(identity: SigningKey) -> Self {
        let mut carriage = npamp_cc_doc::Config::default();
        carriage.pulls_ahead = PULLS_AHEAD;
        Self {
            session: npamp_session::Config::new(identity),
            carriage,
            generations: Generation::ALL.to_vec(),
            idle_timeout: npamp_link::Config::IDLE_TIMEOUT,
            compression: true,
            tls: Tls::default(),
            access_log: false,
            providers: Vec::new(),
            receivers: Vec::new(),
        }
    }

    /// Answers pulls on `route` from `provider`.
    pub fn serve(mut self, route: Route, provider: impl Provider) -> Self {
        self.providers.insert(0, (route.protocol_id(), Arc::new(provider)));
        self.answer(route, Route::serving)
    }

    /// Hands pushes on `route` to `receiver`. Limit who may push with `session.peers`.
    pub fn receive(mut self, route: Route, receiver: impl Receiver) -> Self {
        let extend = if receiver.takes_trees() {
            |route: Route| route.receiving().receiving_files()
        } else {
            Route::receiving
        };
        self.receivers.insert(0, (route.protocol_id(), Arc::new(receiver)));
        self.answer(route, extend)
    }

    /// Adds `route` unless its `protocol_id` has one, and extends what that answers.
    pub(crate) fn answer(mut self, route: Route, extend: fn(Route) -> Route) -> Self {
        let routes = &mut self.carriage.routes;
        match routes.iter_mut().find(|found| found.protocol_id() == route.protocol_id()) {
            Some(found) => *found = extend(found.clone()),
            None => routes.push(extend(route)),
        }
        self
    }

    pub(crate) fn share(mut self) -> Arc<Shared> {
        let providers = std::mem::take(&mut self.providers);
        let receivers = std::mem::take(&mut self.receivers);
        Arc::new(Shared {
            access_log: self.access_log,
            link: self.into_link(),
            providers,
            receivers,
        })
    }

    /// The part that a link reads.
    fn into_link(self) -> npamp_link::Config {
        let mut link = npamp_link::Config::of_layers(self.session, self.carriage);
        link.idle_timeout = self.idle_timeout;
        link.compression = self.compression;
        link
    }
}

/// What every association of one end reads.
pub(crate) struct Shared {
    pub(crate) link: npamp_link::Config,
    pub(crate) access_log: bool,
    pub(crate) providers: Vec<(ProtocolId, Arc<dyn Provider>)>,
    pub(crate) receivers: Vec<(ProtocolId, Arc<dyn Receiver>)>,
}
