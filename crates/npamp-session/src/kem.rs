//! The hybrid KEMs (handshake binding §4 and §4a).

use aws_lc_rs::agreement::{self, PrivateKey, UnparsedPublicKey};
use ml_kem::{Decapsulate, DecapsulationKey, EncapsulationKey, KeyExport, MlKem768, MlKem1024};
use npamp_crypto::random;
use npamp_wire::Tag;
use zeroize::Zeroizing;

use crate::Error;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Kem {
    X25519MlKem768 = 0x11EC,
    P384MlKem1024 = 0x11ED,
}

pub(crate) type SharedSecret = Zeroizing<Vec<u8>>;

/// The responder's result: the KEMCiphertext value, and the secret.
pub(crate) struct Encapsulated {
    pub(crate) ciphertext: Vec<u8>,
    pub(crate) secret: SharedSecret,
}

impl Kem {
    pub(crate) fn share_len(self) -> usize {
        match self {
            Self::X25519MlKem768 => 1216,
            Self::P384MlKem1024 => 1665,
        }
    }

    /// Answers a KEMShare.
    pub(crate) fn encapsulate(self, share: &[u8]) -> Result<Encapsulated, Error> {
        let (coins, scalar) = (Zeroizing::new(random::<32>()?), Zeroizing::new(random::<48>()?));
        macro_rules! encapsulate {
            ($parameters:ty, $key:expr) => {{
                let key = EncapsulationKey::<$parameters>::new($key.try_into().ok()?).ok()?;
                let (ciphertext, secret) = key.encapsulate_deterministic((&*coins).into());
                let secret = Zeroizing::new(Zeroizing::new(secret).to_vec());
                Some(Encapsulated { ciphertext: ciphertext.to_vec(), secret })
            }};
        }
        self.encapsulate_with(share, &*scalar, |key| match self {
            Self::X25519MlKem768 => encapsulate!(MlKem768, key),
            Self::P384MlKem1024 => encapsulate!(MlKem1024, key),
        })
    }

    /// Joins an ML-KEM encapsulation with an exchange under `scalar`.
    pub(crate) fn encapsulate_with(
        self,
        share: &[u8],
        scalar: &[u8],
        ml_kem: impl FnOnce(&[u8]) -> Option<Encapsulated>,
    ) -> Result<Encapsulated, Error> {
        let (private, point) = self.curve_key(scalar)?;
        let join = || {
            let (key, peer_point) = self.split(share)?;
            let lattice = ml_kem(key)?;
            let secret = self.shared_secret(&lattice.secret, &private, peer_point)?;
            Some(Encapsulated { ciphertext: self.join(&lattice.ciphertext, &point), secret })
        };
        join().ok_or(Error::Field(Tag::KEM_SHARE))
    }

    /// The curve, and the lengths of its scalars and points.
    fn curve(self) -> (&'static agreement::Algorithm, usize, usize) {
        match self {
            Self::X25519MlKem768 => (&agreement::X25519, 32, 32),
            Self::P384MlKem1024 => (&agreement::ECDH_P384, 48, 97),
        }
    }

    /// A random scalar is outside P-384's range with probability 2^-194, so there is no retry.
    fn curve_key(self, scalar: &[u8]) -> Result<(PrivateKey, Vec<u8>), Error> {
        let (curve, len, _) = self.curve();
        let failed = Error::Local(npamp_crypto::Error::Random);
        let private =
            PrivateKey::from_private_key(curve, &scalar[..len]).map_err(|_| failed.clone())?;
        let point = private.compute_public_key().map_err(|_| failed)?;
        Ok((private, point.as_ref().to_vec()))
    }

    /// aws-lc refuses a low-order X25519 result and a point off P-384.
    fn shared_secret(
        self,
        lattice: &[u8],
        private: &PrivateKey,
        point: &[u8],
    ) -> Option<SharedSecret> {
        let point = UnparsedPublicKey::new(self.curve().0, point);
        agreement::agree(private, point, (), |curve| Ok(self.join(lattice, curve).into())).ok()
    }

    fn join(self, lattice: &[u8], curve: &[u8]) -> Vec<u8> {
        match self {
            Self::X25519MlKem768 => [lattice, curve].concat(),
            Self::P384MlKem1024 => [curve, lattice].concat(),
        }
    }

    /// The ML-KEM half and the point.
    fn split(self, octets: &[u8]) -> Option<(&[u8], &[u8])> {
        let point_len = self.curve().2;
        match self {
            Self::X25519MlKem768 => octets.split_at_checked(octets.len().checked_sub(point_len)?),
            Self::P384MlKem1024 => {
                octets.split_at_checked(point_len).map(|(point, lattice)| (lattice, point))
            }
        }
    }
}

/// The initiator's ephemeral keys.
pub(crate) struct KemSecret {
    kem: Kem,
    lattice: Lattice,
    curve: PrivateKey,
}

enum Lattice {
    MlKem768(Box<DecapsulationKey<MlKem768>>),
    MlKem1024(Box<DecapsulationKey<MlKem1024>>),
}

impl KemSecret {
    /// Fresh keys and their KEMShare value.
    pub(crate) fn generate(kem: Kem) -> Result<(Self, Vec<u8>), Error> {
        Self::from_seeds(kem, &Zeroizing::new(random()?), &*Zeroizing::new(random::<48>()?))
    }

    pub(crate) fn from_seeds(
        kem: Kem,
        seed: &[u8; 64],
        scalar: &[u8],
    ) -> Result<(Self, Vec<u8>), Error> {
        let (curve, point) = kem.curve_key(scalar)?;
        let lattice = match kem {
            Kem::X25519MlKem768 => {
                Lattice::MlKem768(Box::new(DecapsulationKey::from_seed((*seed).into())))
            }
            Kem::P384MlKem1024 => {
                Lattice::MlKem1024(Box::new(DecapsulationKey::from_seed((*seed).into())))
            }
        };
        let share = match &lattice {
            Lattice::MlKem768(key) => kem.join(&key.encapsulation_key().to_bytes(), &point),
            Lattice::MlKem1024(key) => kem.join(&key.encapsulation_key().to_bytes(), &point),
        };
        Ok((Self { kem, lattice, curve }, share))
    }

    pub(crate) fn decapsulate(&self, ciphertext: &[u8]) -> Result<SharedSecret, Error> {
        let open = || {
            let (ciphertext, point) = self.kem.split(ciphertext)?;
            let secret = Zeroizing::new(match &self.lattice {
                Lattice::MlKem768(key) => key.decapsulate(ciphertext.try_into().ok()?),
                Lattice::MlKem1024(key) => key.decapsulate(ciphertext.try_into().ok()?),
            });
            self.kem.shared_secret(&secret, &self.curve, point)
        };
        open().ok_or(Error::Field(Tag::KEM_CIPHERTEXT))
    }
}
