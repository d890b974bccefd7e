//! What a session tells its caller.

use bytes::Bytes;
use npamp_crypto::PublicKey;
use npamp_wire::{Channel, FrameType, Generation};

use crate::{Aead, Profile};

/// What the peer did.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// It is authenticated: see [`Session::negotiated`](crate::Session::negotiated).
    Established,
    /// It sent a frame for the layer above.
    Frame(OpenedFrame),
    /// It answered a PING.
    Pong,
    /// It closed the association, or acknowledged our close.
    Closed,
}

/// An authentic frame, decrypted.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct OpenedFrame {
    /// The channel.
    pub channel: Channel,
    /// The type.
    pub frame_type: FrameType,
    /// The plaintext.
    pub payload: Bytes,
    /// Whether it has COMP, which takes [`Session::accept_compressed`](crate::Session::accept_compressed).
    pub compressed: bool,
}

/// The outcome of a handshake.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Negotiated {
    /// The identity that the peer proved.
    pub peer: PublicKey,
    /// The generation.
    pub generation: Generation,
    /// The profile.
    pub profile: Profile,
    /// The AEADs, which take turns by sequence number.
    pub aeads: Vec<Aead>,
}
