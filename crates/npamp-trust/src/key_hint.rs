//! The key that a signature claims to be from.

use std::sync::OnceLock;

use npamp_crypto::{PeerHandle, PublicKey};

/// A key that is read only when it is wanted, since a stranger can send thousands, and reading an
/// Ed25519 key takes a square root.
#[derive(Clone, Debug)]
pub(crate) struct KeyHint {
    handle: PeerHandle,
    der: Vec<u8>,
    key: OnceLock<Option<PublicKey>>,
}

impl KeyHint {
    pub(crate) fn from_der(der: Vec<u8>) -> Option<Self> {
        let handle = PeerHandle::from_der(&der).ok()?;
        Some(Self { handle, der, key: OnceLock::new() })
    }

    pub(crate) fn names(&self, handle: PeerHandle) -> bool {
        self.handle == handle
    }

    /// `None` if the octets are no key of their algorithm.
    pub(crate) fn key(&self) -> Option<&PublicKey> {
        let read = || {
            #[cfg(test)]
            KEYS_READ.set(KEYS_READ.get() + 1);
            PublicKey::from_der(&self.der).ok()
        };
        self.key.get_or_init(read).as_ref()
    }
}

impl From<&PublicKey> for KeyHint {
    fn from(key: &PublicKey) -> Self {
        Self { handle: key.handle(), der: key.to_der(), key: Some(key.clone()).into() }
    }
}

#[cfg(test)]
thread_local! {
    /// Lets a test bound the work without timing it.
    pub(crate) static KEYS_READ: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}
