#![doc = include_str!("../README.md")]

mod alg;
mod armor;
mod digest;
mod encrypted;
mod error;
mod handle;
mod key;
#[cfg_attr(not(feature = "ml-dsa"), path = "no_ml_dsa.rs")]
mod ml_dsa;
mod outside;
mod pem;
mod registry;

pub use alg::{KeyAlg, ProofAlg};
pub use digest::{Digest, DigestAlg, DigestAlgorithm, Hasher};
pub use encrypted::Passphrase;
pub use error::{Error, SignerError};
pub use handle::PeerHandle;
pub use key::{PublicKey, SigningKey};
pub use registry::{ProofScheme, ProofVerifier, Registry};

/// Octets from the operating system's generator.
///
/// npamp seeds everything from here, since aws-lc's own generator can take 40 ms to start.
pub fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut octets = [0; N];
    getrandom::fill(&mut octets).map_err(|_| Error::Random)?;
    Ok(octets)
}
