use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{ProtocolId, Route};
use npamp_crypto::SigningKey;
use npamp_wire::Generation;

/// One end's identity, routes and limits. Clones are cheap, so many links can share one.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Identities, allowed peers, profiles and channels.
    pub session: Arc<npamp_session::Config>,
    /// Routes, limits on sets, the registry and the authorizer.
    pub carriage: Arc<npamp_cc_doc::Config>,
    /// How long a peer may stay silent, or leave output unread. A client pings after a third of it.
    pub idle_timeout: Duration,
    /// Whether pulls ask for compression, and the peer's that do may get it. It is on by default.
    pub compression: bool,
}

impl Config {
    /// The default of [`idle_timeout`](Self::idle_timeout).
    pub const IDLE_TIMEOUT: Duration = Duration::from_secs(90);

    /// An end that proves `identity`, and carries nothing yet.
    pub fn new(identity: SigningKey) -> Self {
        Self::of_layers(npamp_session::Config::new(identity), npamp_cc_doc::Config::default())
    }

    /// An end with these settings for its two layers.
    pub fn of_layers(session: npamp_session::Config, carriage: npamp_cc_doc::Config) -> Self {
        Self {
            session: Arc::new(session),
            carriage: Arc::new(carriage),
            idle_timeout: Self::IDLE_TIMEOUT,
            compression: true,
        }
    }

    /// The protocols that this end can carry on `generation`.
    pub(crate) fn protocols(&self, generation: Generation) -> Vec<ProtocolId> {
        let ids = self.carriage.routes.iter().map(Route::protocol_id);
        ids.filter(|id| id.fits(generation)).collect()
    }
}
