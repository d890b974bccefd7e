//! ML-DSA-87, and all of this crate that needs a C compiler.
//!
//! pqcrypto-mldsa only signs documents. Its verifier is never called, and aws-lc verifies each of
//! its signatures before that leaves the crate.

use aws_lc_rs::encoding::AsRawBytes;
use aws_lc_rs::signature::{
    KeyPair as _, ML_DSA_87, ML_DSA_87_SIGNING, PqdsaKeyPair, UnparsedPublicKey,
};
use pqcrypto_mldsa::mldsa87;
use pqcrypto_traits::sign::{DetachedSignature, SecretKey};
use zeroize::Zeroizing;

use crate::{Error, KeyAlg};

pub(crate) struct KeyPair(PqdsaKeyPair);

impl KeyPair {
    pub(crate) fn from_seed(seed: &[u8; 32]) -> Result<Self, Error> {
        PqdsaKeyPair::from_seed(&ML_DSA_87_SIGNING, seed).map(Self).map_err(|_| Error::Malformed)
    }

    pub(crate) fn from_pkcs8(der: &[u8]) -> Result<Self, Error> {
        PqdsaKeyPair::from_pkcs8(&ML_DSA_87_SIGNING, der).map(Self).map_err(|_| Error::Malformed)
    }

    pub(crate) fn to_pkcs8(&self) -> Option<Zeroizing<Vec<u8>>> {
        Some(self.0.to_pkcs8v1().ok()?.as_ref().to_vec().into())
    }

    pub(crate) fn public_key(&self) -> &[u8] {
        self.0.public_key().as_ref()
    }

    pub(crate) fn sign_document(&self, document: &[u8]) -> Option<Vec<u8>> {
        let expanded = self.0.private_key().as_raw_bytes().ok()?;
        let secret = mldsa87::SecretKey::from_bytes(expanded.as_ref()).ok()?;
        let signature = mldsa87::detached_sign(document, &secret).as_bytes().to_vec();
        verify(self.public_key(), document, &signature).then_some(signature)
    }

    pub(crate) fn sign_protocol(&self, input: &[u8]) -> Option<Vec<u8>> {
        let mut signature = vec![0; KeyAlg::MlDsa87.signature_len()];
        self.0.sign(input, &mut signature).ok()?;
        Some(signature)
    }
}

/// aws-lc would take SPKI too, which would give one key two handles.
pub(crate) fn check_public_key(raw: &[u8]) -> Result<(), Error> {
    if raw.len() == PUBLIC_KEY_LEN { Ok(()) } else { Err(Error::Malformed) }
}

pub(crate) fn verify(public_key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    UnparsedPublicKey::new(&ML_DSA_87, public_key).verify(message, signature).is_ok()
}

const PUBLIC_KEY_LEN: usize = 2592;
