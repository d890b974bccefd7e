use std::time::Duration;

use npamp_crypto::{KeyAlg, PeerHandle, SigningKey};
use npamp_wire::Channel;

use crate::{Aead, Profile};

/// One endpoint's identity and what it will negotiate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The keys that prove this endpoint, one for each algorithm. They should sign nothing else.
    pub identities: Vec<SigningKey>,
    /// The peers to accept, or `None` for any. A client checks before it reveals its own identity.
    pub peers: Option<Vec<PeerHandle>>,
    /// The lowest profile to accept. A client offers it, and the higher ones that share its KEM.
    pub min_profile: Profile,
    /// The AEADs to accept, the preferred one first. High and Sovereign need both.
    pub aeads: Vec<Aead>,
    /// The channels in use besides Control. Frames on any other are dropped.
    pub channels: Vec<Channel>,
    /// How long the handshake may take.
    pub handshake_timeout: Duration,
    /// The largest frame to accept after the handshake, header included; at most 16 MiB.
    pub max_frame_len: usize,
    /// Updates a channel's key after this many frames, if that is sooner than the profile's bound.
    pub key_update_frames: u64,
}

impl Config {
    /// The Standard profile or higher with any peer, on the Bridge and Discovery channels.
    pub fn new(identity: SigningKey) -> Self {
        Self {
            identities: vec![identity],
            peers: None,
            min_profile: Profile::Standard,
            aeads: vec![Aead::Aes256Gcm, Aead::ChaCha20Poly1305],
            channels: vec![Channel::BRIDGE, Channel::DISCOVERY],
            handshake_timeout: Duration::from_secs(10),
            max_frame_len: npamp_wire::MAX_FRAME_LEN,
            key_update_frames: u64::MAX,
        }
    }

    pub(crate) fn identity(&self, alg: KeyAlg) -> Option<&SigningKey> {
        self.identities.iter().find(|key| key.alg() == alg)
    }

    pub(crate) fn accepts(&self, peer: PeerHandle) -> bool {
        self.peers.as_ref().is_none_or(|peers| peers.contains(&peer))
    }

    pub(crate) fn uses(&self, channel: Channel) -> bool {
        channel == Channel::CONTROL || self.channels.contains(&channel)
    }
}
