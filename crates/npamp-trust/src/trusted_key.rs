use npamp_crypto::{PeerHandle, PublicKey};

/// A key that a policy trusts.
#[derive(Clone, Debug)]
pub enum TrustedKey {
    /// The key itself.
    Key(PublicKey),
    /// Its handle. The set has to carry the key.
    Handle(PeerHandle),
}

impl TrustedKey {
    /// The key's handle.
    pub fn handle(&self) -> PeerHandle {
        match self {
            Self::Key(key) => key.handle(),
            Self::Handle(handle) => *handle,
        }
    }
}

impl From<PublicKey> for TrustedKey {
    fn from(key: PublicKey) -> Self {
        Self::Key(key)
    }
}

impl From<PeerHandle> for TrustedKey {
    fn from(handle: PeerHandle) -> Self {
        Self::Handle(handle)
    }
}
