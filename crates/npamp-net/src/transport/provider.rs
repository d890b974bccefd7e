//! rustls's aws-lc provider, with its random octets taken from the operating system.
//!
//! aws-lc's own generator takes about 40 ms to start, unless an environment variable was set when
//! it was compiled, and `cargo install` sets none.

use std::sync::Arc;

use aws_lc_rs::agreement::{self, PrivateKey, UnparsedPublicKey, X25519};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::crypto::{
    ActiveKeyExchange, CryptoProvider, GetRandomFailed, SecureRandom, SharedSecret,
    SupportedKxGroup,
};
use rustls::{Error, NamedGroup, PeerMisbehaved};
use zeroize::Zeroizing;

/// X25519 comes first: the N-PAMP handshake inside is the post-quantum one.
pub(super) fn provider() -> Arc<CryptoProvider> {
    let mut provider = CryptoProvider { secure_random: &System, ..default_provider() };
    provider.kx_groups.retain(|group| group.name() != NamedGroup::X25519);
    provider.kx_groups.insert(0, &System);
    Arc::new(provider)
}

#[derive(Debug)]
struct System;

struct Started(PrivateKey, agreement::PublicKey);

impl SecureRandom for System {
    fn fill(&self, octets: &mut [u8]) -> Result<(), GetRandomFailed> {
        getrandom::fill(octets).map_err(|_| GetRandomFailed)
    }
}

impl SupportedKxGroup for System {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let mut seed = Zeroizing::new([0; 32]);
        self.fill(&mut *seed)?;
        let secret = PrivateKey::from_private_key(&X25519, &*seed).map_err(|_| GetRandomFailed)?;
        let public = secret.compute_public_key().map_err(|_| GetRandomFailed)?;
        Ok(Box::new(Started(secret, public)))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

impl ActiveKeyExchange for Started {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        let invalid = Error::from(PeerMisbehaved::InvalidKeyShare);
        // aws-lc would also take a key in DER.
        let peer = <&[u8; 32]>::try_from(peer).map_err(|_| invalid.clone())?;
        agreement::agree(&self.0, UnparsedPublicKey::new(&X25519, peer), invalid, |secret| {
            Ok(secret.into())
        })
    }

    fn pub_key(&self) -> &[u8] {
        self.1.as_ref()
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}
