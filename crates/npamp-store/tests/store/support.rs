use npamp_crypto::{KeyAlg, SigningKey};

pub(crate) fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(KeyAlg::Ed25519, &[seed; 32]).unwrap()
}
