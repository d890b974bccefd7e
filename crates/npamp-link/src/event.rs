use std::time::Duration;

use npamp_session::Negotiated;
use npamp_wire::Printable;

/// What a [`Link`](crate::Link) has for its caller.
#[derive(Debug)]
#[non_exhaustive]
pub enum LinkEvent {
    /// Requests may begin.
    Established(Negotiated),
    /// A document exchange needs an answer, or is over. Settle a push with [`Link::settle`](crate::Link::settle).
    Documents(npamp_cc_doc::Event),
    /// Discovery has a result.
    Discovery(npamp_disc::Event),
    /// The association is over. What is left to transmit tells the peer.
    Ended(Ending),
}

/// How an association ended.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Ending {
    #[error("it was closed here")]
    Closed,
    #[error("the peer closed it")]
    ClosedByPeer,
    #[error("the peer was silent, or read nothing, for {0:?}, the idle limit")]
    Idle(Duration),
    #[error("the peer passed the limit of {MAX_BACKLOG} unanswered requests")]
    Backlog,
    #[error("the peer's HELLO is malformed, repeated or of no common version")]
    Hello,
    #[error(transparent)]
    Session(#[from] npamp_session::Error),
    #[error(transparent)]
    Compression(#[from] npamp_cc_doc::CompressionFault),
    #[error("{}", Printable(.0))]
    Transport(String),
}

pub(crate) const MAX_BACKLOG: usize = 4096;
