use std::time::SystemTime;

use npamp_crypto::PeerHandle;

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
