use std::time::SystemTime;

use npamp_crypto::PeerHandle;
use serde::{Deserialize, Serialize};

/// A trusted key that vouches for a document, and the key that signed for it.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Signer {
    /// The key that the policy trusts.
    pub trusted: PeerHandle,
    /// The key whose signature counted: `trusted` itself, or a working key that it has bound.
    pub key: PeerHandle,
    /// When the binding of `key` ends, if there is one.
    pub binding_expires: Option<SystemTime>,
}

/// A key as it signs for one root, which may be the key itself.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct SignerId {
    /// The key that consumers trust.
    #[serde(with = "handle")]
    pub root: PeerHandle,
    /// The key that signs.
    #[serde(with = "handle")]
    pub key: PeerHandle,
}

impl Signer {
    /// The two keys.
    pub fn id(&self) -> SignerId {
        SignerId::new(self.trusted, self.key)
    }
}

impl SignerId {
    /// `key` under `root`.
    pub fn new(root: PeerHandle, key: PeerHandle) -> Self {
        Self { root, key }
    }
}

mod handle {
    use npamp_crypto::PeerHandle;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(
        handle: &PeerHandle,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_str(handle)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<PeerHandle, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
