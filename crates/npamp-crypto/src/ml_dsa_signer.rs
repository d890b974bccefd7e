//! The only use of pqcrypto-mldsa: signing documents. Its verifier is never called, and each
//! signature is verified by aws-lc before it leaves the crate.

use aws_lc_rs::encoding::AsRawBytes;
use aws_lc_rs::signature::PqdsaKeyPair;
use pqcrypto_mldsa::mldsa87;
use pqcrypto_traits::sign::{DetachedSignature, SecretKey};

pub(crate) fn sign(key: &PqdsaKeyPair, message: &[u8]) -> Option<Vec<u8>> {
    let expanded = key.private_key().as_raw_bytes().ok()?;
    let secret = mldsa87::SecretKey::from_bytes(expanded.as_ref()).ok()?;
    Some(mldsa87::detached_sign(message, &secret).as_bytes().to_vec())
}
