use npamp_bridge::{Correlation, ProtocolId, Report, opaque};
use npamp_wire::Channel;

use crate::{DocumentSet, Error, Selector};

/// One request and its replies. Equal ids on two channels are unrelated (CC-DOC §3).
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Exchange {
    /// The channel of every frame.
    pub channel: Channel,
    /// The id; empty for a notification.
    pub correlation: Correlation,
}

impl Exchange {
    /// A fresh exchange with an id of 16 random octets.
    pub fn random(channel: Channel) -> Result<Self, npamp_crypto::Error> {
        Ok(Self { channel, correlation: npamp_crypto::random::<16>()?.into() })
    }
}

/// What an [`Endpoint`](crate::Endpoint) has for its caller.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A pull or push of ours is over.
    Finished(Exchange, Result<Received, Error>),
    /// The peer pulls, and is authorized. Answer with [`serve`](crate::Endpoint::serve).
    Requested(Exchange, ProtocolId, Selector),
    /// The peer pushed a whole set. Answer with [`settle`](crate::Endpoint::settle).
    Pushed(Exchange, ProtocolId, DocumentSet),
    /// The peer pushed a file of a tree. Answer with [`settle`](crate::Endpoint::settle).
    PushedFile(Exchange, ProtocolId, DocumentSet),
    /// We refused a request, push or notification of the peer's.
    Refused(Exchange, Error),
    /// The peer reported an error about a set that we sent, or that it was pushing.
    Reported(Exchange, Report),
}

/// The successful end of an exchange that we began.
#[derive(Debug)]
#[non_exhaustive]
pub enum Received {
    /// A complete set that matches its digest.
    Set(DocumentSet),
    /// A reply in Class OPAQUE.
    Opaque(opaque::Payload),
    /// The receiver stored our push.
    Stored,
}
