//! Keys whose private half is elsewhere, such as in an HSM.

use std::sync::Arc;

use crate::key::Secret;
use crate::{PublicKey, SignerError, SigningKey};

impl SigningKey {
    /// A key that signs by calling `sign` with the whole message, which may block.
    ///
    /// `sign` returns a raw signature: pure Ed25519, or pure ML-DSA-87 with an empty context. Each
    /// is verified with `public` before it is used.
    pub fn outside(
        public: PublicKey,
        sign: impl Fn(&[u8]) -> Result<Vec<u8>, SignerError> + Send + Sync + 'static,
    ) -> Self {
        let expected = public.clone();
        let sign = move |message: &[u8]| Ok(checked(sign(message)?, &expected, message)?);
        Self { public, secret: Arc::new(Secret::Outside(Box::new(sign))) }
    }
}

fn checked(signature: Vec<u8>, public: &PublicKey, message: &[u8]) -> Result<Vec<u8>, SignerError> {
    let alg = public.alg();
    if signature.len() > alg.signature_len() {
        return Err(SignerError::TooLong(alg));
    }
    if signature.len() < alg.signature_len() {
        return Err(SignerError::TooShort { alg, len: signature.len() });
    }
    if !public.verify(message, &signature) {
        return Err(SignerError::OtherKey(public.handle().to_string()));
    }
    Ok(signature)
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::{Error, KeyAlg};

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
            let refusal = Err(SignerError::OtherKey(public.handle().to_string()).into());
            assert_eq!(impostor.sign_document(b"a"), refusal);
            assert_eq!(impostor.sign_protocol(b"a"), refusal);
        }
    }
}
