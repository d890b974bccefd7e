use std::time::Duration;

use crate::KeyAlg;

/// A key, handle or signing request that cannot be used. These are local and have no wire code.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text has no well-formed PEM block.
    #[error("this is not a PEM key: it needs a whole block from -----BEGIN to -----END")]
    NotPem,
    /// A private key was given where a public one is wanted.
    #[error("this is a private key, but a public key is wanted")]
    WantedPublic,
    /// A public key was given where a private one is wanted.
    #[error("this is a public key, but a private key is wanted")]
    WantedPrivate,
    /// The text has this many keys, where one is wanted.
    #[error("this holds {0} keys, but one is wanted; put each in a file of its own")]
    SeveralKeys(usize),
    /// The private key is protected by a passphrase.
    #[error("the key is encrypted, and no passphrase was given")]
    Encrypted,
    /// The PEM block is of another kind, such as a certificate or an OpenSSH key.
    #[error("this PEM block is {0:?}, not a PKCS#8 private key or an SPKI public key")]
    Label(String),
    /// The algorithm is not one of [`KeyAlg`].
    #[error("key algorithm {0:?} is not supported; use ed25519 or ml-dsa-87")]
    Algorithm(String),
    /// The crate was built without its feature `ml-dsa`.
    #[error("this build has no ML-DSA-87")]
    NoMlDsa,
    /// The key's structure or value is invalid.
    #[error("the key is malformed")]
    Malformed,
    /// The text is not a PeerHandle.
    #[error("this is not a handle, which is 56 letters and digits that start with \"bciq\"")]
    Handle,
    /// A signature over this input could be replayed as a handshake or as a DSSE envelope.
    #[error("the input starts like a {0} signing input, so its signature could be misused")]
    ReservedInput(&'static str),
    /// The signer failed, or made a signature that does not verify.
    #[error("signing with the {0} key failed")]
    Signing(KeyAlg),
    /// The operating system's generator failed.
    #[error("the system gave no random octets")]
    Random,
    /// A plain private key was given where an encrypted one is wanted.
    #[error("the key is not encrypted")]
    NotEncrypted,
    /// A passphrase has no octets.
    #[error("the passphrase is empty")]
    EmptyPassphrase,
    /// The key does not decrypt.
    #[error("the passphrase is wrong, or the key is damaged")]
    WrongPassphrase,
    /// The key's encryption is malformed, or is not AES with scrypt or with PBKDF2 over SHA-2.
    #[error("the key's encryption is damaged, or is not AES with scrypt or PBKDF2 over SHA-2")]
    Encryption,
    /// The key's derivation would take too much time or memory.
    #[error("the key's encryption asks for more time or memory than the limit")]
    CostlyKey,
    /// An outside signer's key cannot be written.
    #[error("the private key is held by an outside signer")]
    HeldOutside,
    /// An outside signer gave no usable signature.
    #[error(transparent)]
    Signer(#[from] SignerError),
}

/// Why an outside signer gave no usable signature.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SignerError {
    /// It could not be reached, or it refused. The reason is shown, so it must hold no secret.
    #[error("the signer failed: {0}")]
    Failed(String),
    /// It did not finish within this time.
    #[error("the signer did not finish within {0:?}, and was stopped")]
    TimedOut(Duration),
    /// It gave more than a signature of this algorithm.
    #[error("the signer gave more than the {len} octets of a raw {0} signature", len = .0.signature_len())]
    TooLong(KeyAlg),
    /// It gave less than a signature.
    #[error("the signer gave {len} octets, but a raw {alg} signature has {}", .alg.signature_len())]
    TooShort {
        /// The key's algorithm.
        alg: KeyAlg,
        /// How many octets it gave.
        len: usize,
    },
    /// Its signature is not that of the key with this handle.
    #[error("the signer's signature does not verify with the key {0}")]
    OtherKey(String),
}
