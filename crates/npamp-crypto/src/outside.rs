//! Keys whose private half is elsewhere, such as in an HSM.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use crate::key::Secret;
use crate::{Error, KeyAlg, PeerHandle, PublicKey, SigningKey};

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
    /// Its signature is not this key's over the message.
    #[error("the signer's signature does not verify with the key {0}")]
    OtherKey(PeerHandle),
}

type Sign = dyn Fn(&[u8]) -> Result<Vec<u8>, SignerError> + Send + Sync;

/// Whatever state a panic leaves the signer in, each signature is still verified.
pub(crate) struct Outside(AssertUnwindSafe<Box<Sign>>);

impl SigningKey {
    /// A key that signs by calling `sign` with the whole message, which may block.
    ///
    /// `sign` returns a raw signature: pure Ed25519, or pure ML-DSA-87 with an empty context. Each
    /// is verified with `public` before it is used.
    pub fn outside(
        public: PublicKey,
        sign: impl Fn(&[u8]) -> Result<Vec<u8>, SignerError> + Send + Sync + 'static,
    ) -> Self {
        let outside = Outside(AssertUnwindSafe(Box::new(sign)));
        Self { public, secret: Arc::new(Secret::Outside(outside)) }
    }
}

impl Outside {
    pub(crate) fn sign(&self, public: &PublicKey, message: &[u8]) -> Result<Vec<u8>, Error> {
        let alg = public.alg();
        let signature = (self.0.0)(message)?;
        if signature.len() > alg.signature_len() {
            return Err(SignerError::TooLong(alg).into());
        }
        if signature.len() < alg.signature_len() {
            return Err(SignerError::TooShort { alg, len: signature.len() }.into());
        }
        if !public.verify(message, &signature) {
            return Err(SignerError::OtherKey(public.handle()).into());
        }
        Ok(signature)
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{RefUnwindSafe, UnwindSafe};

    use super::*;

    #[test]
    fn only_the_named_keys_signature_is_used() {
        for alg in [KeyAlg::Ed25519, KeyAlg::MlDsa87] {
            let [held, other] = [(); 2].map(|()| SigningKey::generate(alg).unwrap());
            let public = held.public_key().clone();
            let posing = |key: SigningKey| {
                SigningKey::outside(public.clone(), move |input| {
                    Ok(key.sign_protocol(input).unwrap())
                })
            };
            let honest = posing(held);
            assert!(public.verify(b"a", &honest.sign_document(b"a").unwrap()));
            assert_eq!(honest.sign_document(b"DSSEv1 "), Err(Error::ReservedInput("DSSE")));
            assert_eq!(honest.to_pem().err(), Some(Error::HeldOutside));

            let impostor = posing(other);
            let refusal = Err(SignerError::OtherKey(public.handle()).into());
            assert_eq!(impostor.sign_document(b"a"), refusal);
            assert_eq!(impostor.sign_protocol(b"a"), refusal);
        }
    }

    const _: fn() = || {
        fn has_its_released_traits<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
        has_its_released_traits::<SigningKey>();
    };
}
