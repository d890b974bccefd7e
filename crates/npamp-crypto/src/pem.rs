//! Keys as PKCS#8 and SPKI, in DER and PEM.

use pkcs8::der::asn1::BitStringRef;
use pkcs8::der::{Decode, Encode, pem};
use pkcs8::{
    AlgorithmIdentifierRef, DecodePrivateKey, EncodePrivateKey, ObjectIdentifier,
    PrivateKeyInfoRef, SubjectPublicKeyInfoRef,
};
use zeroize::Zeroizing;

use crate::armor::{Block, PRIVATE, PUBLIC};
use crate::key::Secret;
use crate::{Error, KeyAlg, PeerHandle, PublicKey, SigningKey, ml_dsa};

impl PublicKey {
    /// Reads an SPKI PEM block. A BOM, CRLF and text around the block do not matter.
    ///
    /// Text with several keys is refused.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        Self::from_der(&Block::of_one_key(text)?.decode(PUBLIC)?)
    }

    /// Reads SPKI DER.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let Spki { alg, raw } = Spki::from_der(der)?;
        Self::from_raw(alg, raw)
    }

    /// The key as SPKI DER.
    pub fn to_der(&self) -> Vec<u8> {
        let oid = match self.alg() {
            KeyAlg::Ed25519 => ED25519,
            KeyAlg::MlDsa87 => ML_DSA_87,
        };
        let algorithm = AlgorithmIdentifierRef { oid, parameters: None };
        BitStringRef::from_bytes(self.raw())
            .and_then(|subject_public_key| {
                SubjectPublicKeyInfoRef { algorithm, subject_public_key }.to_der()
            })
            .expect("a key is far below DER's length limit")
    }

    /// The key as SPKI PEM.
    pub fn to_pem(&self) -> String {
        armor(PUBLIC, &self.to_der())
    }
}

impl PeerHandle {
    /// The handle of the key in SPKI DER, without the cost of checking that it is a valid key.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let Spki { alg, raw } = Spki::from_der(der)?;
        Ok(Self::of(alg, raw))
    }
}

struct Spki<'a> {
    alg: KeyAlg,
    raw: &'a [u8],
}

impl<'a> Spki<'a> {
    fn from_der(der: &'a [u8]) -> Result<Self, Error> {
        let info = SubjectPublicKeyInfoRef::from_der(der).map_err(|_| Error::Malformed)?;
        let alg = key_alg(&info.algorithm)?;
        let raw = info.subject_public_key.as_bytes().ok_or(Error::Malformed)?;
        Ok(Self { alg, raw })
    }
}

impl SigningKey {
    /// Reads a PKCS#8 PEM block; for ML-DSA-87, the seed, the expanded key or both.
    ///
    /// Text with several keys is refused.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        Self::from_der(&Block::of_one_key(text)?.decode(PRIVATE)?)
    }

    pub(crate) fn from_der(der: &[u8]) -> Result<Self, Error> {
        let info = PrivateKeyInfoRef::from_der(der).map_err(|_| Error::Malformed)?;
        let secret = match key_alg(&info.algorithm)? {
            KeyAlg::Ed25519 => {
                let key = ed25519_dalek::SigningKey::from_pkcs8_der(der);
                Secret::Ed25519(Box::new(key.map_err(|_| Error::Malformed)?))
            }
            KeyAlg::MlDsa87 => Secret::MlDsa87(ml_dsa::KeyPair::from_pkcs8(der)?),
        };
        Self::new(secret)
    }

    /// The key as PKCS#8 version 1 DER.
    pub fn to_der(&self) -> Result<Zeroizing<Vec<u8>>, Error> {
        let der = match &*self.secret {
            Secret::Ed25519(key) => {
                let seed = ed25519_dalek::pkcs8::KeypairBytes {
                    secret_key: key.to_bytes(),
                    public_key: None,
                };
                seed.to_pkcs8_der().ok().map(|document| document.to_bytes())
            }
            Secret::MlDsa87(key) => key.to_pkcs8(),
            Secret::Outside(_) => return Err(Error::HeldOutside),
        };
        der.ok_or(Error::Malformed)
    }

    /// The key as PKCS#8 PEM.
    pub fn to_pem(&self) -> Result<Zeroizing<String>, Error> {
        Ok(armor(PRIVATE, &self.to_der()?).into())
    }
}

fn key_alg(algorithm: &AlgorithmIdentifierRef<'_>) -> Result<KeyAlg, Error> {
    match algorithm.oid {
        ED25519 => Ok(KeyAlg::Ed25519),
        ML_DSA_87 => Ok(KeyAlg::MlDsa87),
        other => Err(Error::Algorithm(other.to_string())),
    }
}

pub(crate) fn armor(label: &str, der: &[u8]) -> String {
    pem::encode_string(label, pem::LineEnding::LF, der).expect("the label is valid")
}

const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const ML_DSA_87: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.3.19");

#[cfg(test)]
mod tests {
    use aws_lc_rs::encoding::AsRawBytes;
    use aws_lc_rs::signature::{ML_DSA_87_SIGNING, PqdsaKeyPair};
    use npamp_testkit::unhex;

    use super::*;

    #[test]
    fn keys_read_back_as_users_save_them() {
        let variants: [fn(&str) -> String; 5] = [
            str::to_owned,
            |pem| format!("\u{feff}{}", pem.replace('\n', "\r\n")),
            |pem| pem.trim_end().to_owned(),
            |pem| format!("our key\n{pem}\n\n"),
            |pem| pem.replace('\n', " \n  "),
        ];
        for alg in [KeyAlg::Ed25519, KeyAlg::MlDsa87] {
            let key = SigningKey::generate(alg).unwrap();
            for variant in variants {
                let private = SigningKey::from_pem(&variant(&key.to_pem().unwrap())).unwrap();
                assert_eq!(private.public_key(), key.public_key());
                assert_eq!(
                    &PublicKey::from_pem(&variant(&key.public_key().to_pem())).unwrap(),
                    key.public_key()
                );
            }
        }
    }

    #[test]
    fn ml_dsa_private_keys_read_in_all_three_forms() {
        let key = SigningKey::from_seed(KeyAlg::MlDsa87, &[7; 32]).unwrap();
        let pair = PqdsaKeyPair::from_seed(&ML_DSA_87_SIGNING, &[7; 32]).unwrap();
        let expanded = pair.private_key().as_raw_bytes().unwrap();
        let alg = "020100 300b 0609608648016503040313";
        let forms = [
            [unhex(&format!("3034 {alg} 0422 8020")), vec![7; 32]].concat(),
            [&unhex(&format!("30821338 {alg} 04821324 04821320")), expanded.as_ref()].concat(),
            [
                &unhex(&format!("3082135e {alg} 0482134a 30821346 0420")),
                &[7; 32][..],
                &unhex("04821320"),
                expanded.as_ref(),
            ]
            .concat(),
        ];
        for der in forms {
            let read = SigningKey::from_pem(&armor(PRIVATE, &der)).unwrap();
            assert!(key.public_key().verify(b"a", &read.sign_document(b"a").unwrap()));
        }
    }

    #[test]
    fn a_second_key_is_never_passed_over() {
        let [a, b] =
            [KeyAlg::Ed25519, KeyAlg::MlDsa87].map(|alg| SigningKey::generate(alg).unwrap());
        let [public_a, public_b] = [&a, &b].map(|key| key.public_key().to_pem());
        let [private_a, private_b] = [&a, &b].map(|key| key.to_pem().unwrap().to_string());
        let encrypted = armor("ENCRYPTED PRIVATE KEY", b"x");
        for (parts, error) in [
            (vec![&public_a[..], &public_b], Error::SeveralKeys(2)),
            (vec![public_a.trim_end(), &public_b, &public_a], Error::SeveralKeys(3)),
            (vec![&private_a, &private_b], Error::SeveralKeys(2)),
            (vec![&private_a, &public_b], Error::SeveralKeys(2)),
            (vec![&public_a, &encrypted], Error::SeveralKeys(2)),
            (vec![&public_a, &public_b[..100]], Error::NotPem),
            (vec![&public_a, &public_b[1..]], Error::NotPem),
            (vec![&public_b[1..], &public_a], Error::NotPem),
            (vec![&public_b[..100], &public_a], Error::NotPem),
        ] {
            let text = parts.concat();
            assert_eq!(PublicKey::from_pem(&text).err(), Some(error.clone()));
            assert_eq!(SigningKey::from_pem(&text).err(), Some(error));
        }
        let with_certificate = private_a + &armor("CERTIFICATE", b"x");
        assert_eq!(SigningKey::from_pem(&with_certificate).unwrap().public_key(), a.public_key());
    }

    #[test]
    fn a_damaged_first_line_does_not_put_the_key_in_the_error() {
        let text = "-----BEGIN MC4CAQAwBQYDK2VwBCIEIF5eXl5e-----\n-----END PRIVATE KEY-----";
        assert_eq!(SigningKey::from_pem(text).err(), Some(Error::NotPem));
    }

    #[test]
    fn the_wrong_kind_of_key_is_named() {
        let key = SigningKey::generate(KeyAlg::Ed25519).unwrap();
        assert_eq!(PublicKey::from_pem(&key.to_pem().unwrap()), Err(Error::WantedPublic));
        assert_eq!(
            SigningKey::from_pem(&key.public_key().to_pem()).unwrap_err(),
            Error::WantedPrivate
        );
        assert_eq!(
            SigningKey::from_pem(&armor("ENCRYPTED PRIVATE KEY", b"x")).unwrap_err(),
            Error::Encrypted
        );
        assert_eq!(
            PublicKey::from_pem(&armor("CERTIFICATE", b"x")),
            Err(Error::Label("CERTIFICATE".into()))
        );
        assert_eq!(PublicKey::from_pem("hello"), Err(Error::NotPem));
    }
}
