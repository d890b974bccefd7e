//! Private keys under a passphrase: PKCS#8 with PBES2 (RFC 8018).

use std::fmt;

use pkcs8::der::asn1::OctetStringRef;
use pkcs8::der::{Decode, Encode};
use pkcs8::pkcs5::pbes2::{EncryptionScheme, Kdf, Parameters, Salt, ScryptParams};
use pkcs8::{EncryptedPrivateKeyInfoRef, PrivateKeyInfoRef, pkcs5};
use zeroize::Zeroizing;

use crate::armor::{Block, ENCRYPTED};
use crate::pem::armor;
use crate::{Error, SigningKey, random};

/// The secret that protects a private key. It is wiped on drop.
#[derive(Clone)]
pub struct Passphrase(Zeroizing<Vec<u8>>);

impl Passphrase {
    /// Takes the octets exactly, as OpenSSL does. There must be at least one.
    pub fn new(octets: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let octets = Zeroizing::new(octets.into());
        if octets.is_empty() {
            return Err(Error::EmptyPassphrase);
        }
        Ok(Self(octets))
    }
}

impl PartialEq for Passphrase {
    fn eq(&self, other: &Self) -> bool {
        subtle::ConstantTimeEq::ct_eq(&self.0[..], &other.0[..]).into()
    }
}

impl Eq for Passphrase {}

impl fmt::Debug for Passphrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passphrase").finish_non_exhaustive()
    }
}

impl SigningKey {
    /// Reads an `ENCRYPTED PRIVATE KEY` block: AES, with scrypt or with PBKDF2 over SHA-2.
    pub fn from_encrypted_pem(text: &str, passphrase: &Passphrase) -> Result<Self, Error> {
        let der = Block::of_one_key(text)?.decode(ENCRYPTED)?;
        let info = EncryptedPrivateKeyInfoRef::from_der(&der).map_err(|_| Error::Encryption)?;
        let parameters = info.encryption_algorithm.pbes2().ok_or(Error::Encryption)?;
        check_cost(&parameters.kdf)?;

        let mut buffer = Zeroizing::new(info.encrypted_data.as_bytes().to_vec());
        let plain = match parameters.decrypt_in_place(&passphrase.0, &mut buffer) {
            Ok(plain) => plain,
            Err(pkcs5::Error::DecryptFailed) => return Err(Error::WrongPassphrase),
            Err(_) => return Err(Error::Encryption),
        };
        // CBC has no tag, and one wrong passphrase in 256 gives valid padding.
        if PrivateKeyInfoRef::from_der(plain).is_err() {
            return Err(Error::WrongPassphrase);
        }
        Self::from_der(plain)
    }

    /// The key as encrypted PKCS#8 PEM, with scrypt and AES-256-CBC, which OpenSSL reads.
    pub fn to_encrypted_pem(&self, passphrase: &Passphrase) -> Result<String, Error> {
        let scrypt = ScryptParams {
            salt: Salt::new(random::<16>()?).map_err(|_| Error::Encryption)?,
            cost_parameter: SCRYPT_N,
            block_size: SCRYPT_R,
            parallelization: SCRYPT_P,
            key_length: None,
        };
        let encryption = EncryptionScheme::Aes256Cbc { iv: random()? };
        let parameters = Parameters { kdf: scrypt.into(), encryption };
        let sealed = parameters.encrypt(&passphrase.0, &self.to_der()?);
        to_pem(parameters, &sealed.map_err(|_| Error::Encryption)?)
    }
}

fn to_pem(parameters: Parameters, sealed: &[u8]) -> Result<String, Error> {
    let info = EncryptedPrivateKeyInfoRef {
        encryption_algorithm: parameters.into(),
        encrypted_data: OctetStringRef::new(sealed).map_err(|_| Error::Encryption)?,
    };
    Ok(armor(ENCRYPTED, &info.to_der().map_err(|_| Error::Encryption)?))
}

/// The file chooses these numbers, and pkcs5 would allocate, loop or panic as they say.
fn check_cost(kdf: &Kdf) -> Result<(), Error> {
    match kdf {
        Kdf::Pbkdf2(pbkdf2) if pbkdf2.iteration_count > MAX_ITERATIONS => Err(Error::CostlyKey),
        Kdf::Pbkdf2(_) => Ok(()),
        Kdf::Scrypt(scrypt) => check_scrypt_cost(scrypt),
        _ => Err(Error::Encryption),
    }
}

fn check_scrypt_cost(scrypt: &ScryptParams) -> Result<(), Error> {
    if scrypt.cost_parameter < 2 {
        return Err(Error::Encryption);
    }
    if scrypt.block_size > MAX_SCRYPT_R || scrypt.parallelization > MAX_SCRYPT_P {
        return Err(Error::CostlyKey);
    }
    let memory = 128 * u128::from(scrypt.cost_parameter) * u128::from(scrypt.block_size);
    let work = memory * u128::from(scrypt.parallelization);
    if memory > MAX_SCRYPT_MEMORY || work > MAX_SCRYPT_WORK {
        return Err(Error::CostlyKey);
    }
    Ok(())
}

// 16 MiB, since OpenSSL refuses 32 MiB and more. So the rest of the cost is in `p`.
const SCRYPT_N: u64 = 1 << 14;
const SCRYPT_R: u16 = 8;
const SCRYPT_P: u16 = 8;

const MAX_ITERATIONS: u32 = 10_000_000;
const MAX_SCRYPT_R: u16 = 32;
const MAX_SCRYPT_P: u16 = 64;
const MAX_SCRYPT_MEMORY: u128 = 256 << 20;
/// The memory, times the passes over it.
const MAX_SCRYPT_WORK: u128 = 1 << 30;

#[cfg(test)]
mod tests {
    use pkcs8::pkcs5::pbes2::Pbkdf2Params;

    use super::*;
    use crate::KeyAlg;

    fn passphrase(text: &str) -> Passphrase {
        Passphrase::new(text).unwrap()
    }

    fn with_kdf(kdf: impl Into<Kdf>) -> Parameters {
        Parameters { kdf: kdf.into(), encryption: EncryptionScheme::Aes256Cbc { iv: [1; 16] } }
    }

    fn pbkdf2(iterations: u32) -> Parameters {
        with_kdf(Pbkdf2Params::hmac_sha256(iterations, b"saltsalt").unwrap())
    }

    fn scrypt(cost_parameter: u64, block_size: u16, parallelization: u16) -> Parameters {
        let salt = Salt::new(b"saltsalt").unwrap();
        with_kdf(ScryptParams {
            salt,
            cost_parameter,
            block_size,
            parallelization,
            key_length: None,
        })
    }

    #[test]
    fn a_key_reads_back_with_its_passphrase_only() {
        for alg in [KeyAlg::Ed25519, KeyAlg::MlDsa87] {
            let key = SigningKey::generate(alg).unwrap();
            let pem = key.to_encrypted_pem(&passphrase("sésame")).unwrap();
            let saved = format!("\u{feff}{}", pem.replace('\n', "\r\n"));
            let read = SigningKey::from_encrypted_pem(&saved, &passphrase("sésame")).unwrap();
            assert_eq!(read.public_key(), key.public_key());
            assert_eq!(SigningKey::from_pem(&pem).err(), Some(Error::Encrypted));
        }
    }

    #[test]
    fn every_wrong_passphrase_is_called_wrong() {
        let key = SigningKey::from_seed(KeyAlg::Ed25519, &[7; 32]).unwrap();
        let sealed = pbkdf2(1).encrypt("right", &key.to_der().unwrap()).unwrap();
        let pem = to_pem(pbkdf2(1), &sealed).unwrap();
        assert!(SigningKey::from_encrypted_pem(&pem, &passphrase("right")).is_ok());
        for guess in 0..2000 {
            let read = SigningKey::from_encrypted_pem(&pem, &passphrase(&guess.to_string()));
            assert_eq!(read.err(), Some(Error::WrongPassphrase));
        }
    }

    #[test]
    fn a_file_cannot_ask_for_unbounded_work() {
        for (parameters, error) in [
            (pbkdf2(MAX_ITERATIONS + 1), Error::CostlyKey),
            (scrypt(1 << 19, 8, 1), Error::CostlyKey),
            (scrypt(1 << 18, 8, 5), Error::CostlyKey),
            (scrypt(1 << 63, 32, 64), Error::CostlyKey),
            (scrypt(2, 2048, 2048), Error::CostlyKey),
            (scrypt(0, 8, 1), Error::Encryption),
            (scrypt(3, 8, 1), Error::Encryption),
            (scrypt(2, 0, 1), Error::Encryption),
            (scrypt(2, 8, 0), Error::Encryption),
        ] {
            let pem = to_pem(parameters, &[0; 64]).unwrap();
            assert_eq!(SigningKey::from_encrypted_pem(&pem, &passphrase("a")).err(), Some(error));
        }
    }

    #[test]
    fn a_passphrase_is_never_empty_or_shown() {
        assert_eq!(Passphrase::new(""), Err(Error::EmptyPassphrase));
        assert_eq!(format!("{:?}", passphrase("secret")), "Passphrase { .. }");
    }
}
