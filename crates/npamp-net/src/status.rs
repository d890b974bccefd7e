//! What a driver tells its association's handles.

use std::sync::{Arc, OnceLock};

use npamp_session::Negotiated;
use tokio::sync::SetOnce;

use crate::{Ending, Metrics, Transport};

pub(crate) struct Status {
    pub(crate) negotiated: Negotiated,
    pub(crate) transport: Transport,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) end: OnceLock<End>,
    pub(crate) hung_up: SetOnce<()>,
}

pub(crate) enum End {
    /// The peer's first word after the handshake ended it.
    Refused(Ending),
    Ended(Ending),
}

impl Status {
    pub(crate) fn new(negotiated: Negotiated, transport: Transport, metrics: Arc<Metrics>) -> Self {
        Self { negotiated, transport, metrics, end: OnceLock::new(), hung_up: SetOnce::new() }
    }
}
