use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use ed25519_dalek::Signer;
use zeroize::Zeroizing;

use crate::{Error, KeyAlg, PeerHandle, ml_dsa};

impl FromStr for KeyAlg {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().replace('-', "").as_str() {
            "ed25519" => Ok(Self::Ed25519),
            "mldsa87" => Ok(Self::MlDsa87),
            _ => Err(Error::Algorithm(name.to_owned())),
        }
    }
}

/// A public key. Clones are cheap.
#[derive(Clone)]
pub struct PublicKey {
    handle: PeerHandle,
    inner: Public,
}

#[derive(Clone)]
enum Public {
    Ed25519(Arc<ed25519_dalek::VerifyingKey>),
    MlDsa87(Arc<[u8]>),
}

impl PublicKey {
    /// A key from its raw octets, as the handshake carries it.
    pub fn from_raw(alg: KeyAlg, raw: &[u8]) -> Result<Self, Error> {
        let inner = match alg {
            KeyAlg::Ed25519 => {
                Public::Ed25519(Arc::new(raw.try_into().map_err(|_| Error::Malformed)?))
            }
            KeyAlg::MlDsa87 => {
                ml_dsa::check_public_key(raw)?;
                Public::MlDsa87(raw.into())
            }
        };
        Ok(Self { handle: PeerHandle::of(alg, raw), inner })
    }

    /// The key's algorithm.
    pub fn alg(&self) -> KeyAlg {
        match self.inner {
            Public::Ed25519(_) => KeyAlg::Ed25519,
            Public::MlDsa87(_) => KeyAlg::MlDsa87,
        }
    }

    /// The raw octets.
    pub fn raw(&self) -> &[u8] {
        match &self.inner {
            Public::Ed25519(key) => key.as_bytes(),
            Public::MlDsa87(raw) => raw,
        }
    }

    /// The key's name.
    pub fn handle(&self) -> PeerHandle {
        self.handle
    }

    /// Whether `signature` is this key's over exactly `message`.
    #[must_use]
    pub fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        match &self.inner {
            Public::Ed25519(key) => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify_strict(message, &signature).is_ok()),
            Public::MlDsa87(raw) => ml_dsa::verify(raw, message, signature),
        }
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle
    }
}

impl Eq for PublicKey {}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({} {})", self.alg(), self.handle)
    }
}

/// A private key. Clones share one copy, which is wiped when the last is dropped.
#[derive(Clone)]
pub struct SigningKey {
    pub(crate) public: PublicKey,
    pub(crate) secret: Arc<Secret>,
}

pub(crate) enum Secret {
    Ed25519(Box<ed25519_dalek::SigningKey>),
    MlDsa87(ml_dsa::KeyPair),
    Outside(Box<SignAndVerify>),
}

type SignAndVerify = dyn Fn(&[u8]) -> Result<Vec<u8>, Error> + Send + Sync;

impl SigningKey {
    /// A fresh key.
    pub fn generate(alg: KeyAlg) -> Result<Self, Error> {
        Self::from_seed(alg, &Zeroizing::new(crate::random()?))
    }

    /// The key that a 32-octet seed determines.
    pub fn from_seed(alg: KeyAlg, seed: &[u8; 32]) -> Result<Self, Error> {
        Self::new(match alg {
            KeyAlg::Ed25519 => Secret::Ed25519(Box::new(seed.into())),
            KeyAlg::MlDsa87 => Secret::MlDsa87(ml_dsa::KeyPair::from_seed(seed)?),
        })
    }

    pub(crate) fn new(secret: Secret) -> Result<Self, Error> {
        let public = match &secret {
            Secret::Ed25519(key) => {
                PublicKey::from_raw(KeyAlg::Ed25519, key.verifying_key().as_bytes())
            }
            Secret::MlDsa87(key) => PublicKey::from_raw(KeyAlg::MlDsa87, key.public_key()),
            Secret::Outside(_) => Err(Error::HeldOutside),
        }?;
        Ok(Self { public, secret: Arc::new(secret) })
    }

    /// The key's algorithm.
    pub fn alg(&self) -> KeyAlg {
        self.public.alg()
    }

    /// The public half.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// A raw signature over exactly `document`.
    ///
    /// Nothing else separates a raw signature from a handshake's or a DSSE envelope's, so input
    /// that starts like either is refused.
    pub fn sign_document(&self, document: &[u8]) -> Result<Vec<u8>, Error> {
        if document.starts_with(&[b' '; 64])
            && document[64..].first().is_some_and(u8::is_ascii_uppercase)
        {
            return Err(Error::ReservedInput("CertVerify"));
        }
        if document.starts_with(b"DSSEv1 ") {
            return Err(Error::ReservedInput("DSSE"));
        }
        let Secret::MlDsa87(key) = &*self.secret else { return self.sign_protocol(document) };
        key.sign_document(document).ok_or(Error::Signing(self.alg()))
    }

    /// Signs input that a protocol built and that names its own purpose, such as a CertVerify
    /// or DSSE signing input. Use [`Self::sign_document`] for anything a user supplied.
    pub fn sign_protocol(&self, input: &[u8]) -> Result<Vec<u8>, Error> {
        match &*self.secret {
            Secret::Ed25519(key) => Ok(key.sign(input).to_bytes().to_vec()),
            Secret::MlDsa87(key) => key.sign_protocol(input).ok_or(Error::Signing(self.alg())),
            Secret::Outside(sign) => sign(input),
        }
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("public", &self.public).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_holds_for_its_key_and_octets_only() {
        for alg in [KeyAlg::Ed25519, KeyAlg::MlDsa87] {
            let (key, other) =
                (SigningKey::generate(alg).unwrap(), SigningKey::generate(alg).unwrap());
            for signature in [key.sign_document(b"a").unwrap(), key.sign_protocol(b"a").unwrap()] {
                assert!(key.public_key().verify(b"a", &signature));
                assert!(!key.public_key().verify(b"b", &signature));
                assert!(!key.public_key().verify(b"a", &signature[1..]));
                assert!(!other.public_key().verify(b"a", &signature));
            }
        }
    }

    #[test]
    fn a_document_cannot_pose_as_protocol_input() {
        let key = SigningKey::generate(KeyAlg::Ed25519).unwrap();
        let padded = |rest: &str| key.sign_document(format!("{:64}{rest}", "").as_bytes());
        assert_eq!(padded("N-PAMP/3, server"), Err(Error::ReservedInput("CertVerify")));
        assert_eq!(key.sign_document(b"DSSEv1 4 type"), Err(Error::ReservedInput("DSSE")));
        assert!(padded("{}").is_ok());
    }

    #[test]
    fn a_small_order_key_verifies_nothing() {
        let mut identity = [0; 64];
        identity[0] = 1;
        let key = PublicKey::from_raw(KeyAlg::Ed25519, &identity[..32]).unwrap();
        assert!(!key.verify(b"anything", &identity));
    }

    #[test]
    fn a_raw_ml_dsa_key_is_not_spki() {
        let der = SigningKey::generate(KeyAlg::MlDsa87).unwrap().public_key().to_der();
        assert_eq!(PublicKey::from_raw(KeyAlg::MlDsa87, &der), Err(Error::Malformed));
    }
}
