//! What a handle asks of its association's driver, and what that tells it.

use std::sync::{Arc, OnceLock};

use npamp_cc_doc::{DocumentSet, Effect, Exchange, ProtocolId, Received, Selector};
use npamp_disc::{Filter, Record};
use npamp_session::Negotiated;
use npamp_wire::Channel;
use tokio::sync::{SetOnce, mpsc, oneshot};

use crate::{Ending, Metrics, Transport};

pub(crate) enum Command {
    Pull {
        exchange: Exchange,
        id: ProtocolId,
        selector: Selector,
        effect: Effect,
        reply: Reply,
        /// With this, the set holds up further input until it is taken.
        taken: Option<Taken>,
    },
    Push(Exchange, ProtocolId, Arc<DocumentSet>, Reply),
    PushFile(Exchange, ProtocolId, Arc<DocumentSet>, Reply),
    Notify(Channel, ProtocolId, Arc<DocumentSet>, Reply),
    Cancel(Exchange),
    List {
        filter: Filter,
        subscribe: bool,
        events: mpsc::Sender<npamp_disc::Event>,
    },
    /// Ends the listings that nobody waits for any more.
    Prune,
    Announce(Vec<Record>),
    Announced(mpsc::Sender<Vec<Record>>),
    Close,
}

pub(crate) type Reply = oneshot::Sender<Result<Received, npamp_cc_doc::Error>>;

/// Closes once whoever asked for a set has it, or has given up.
pub(crate) type Taken = oneshot::Receiver<()>;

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
