//! Keys as PKCS#8 and SPKI, in DER and PEM.

use aws_lc_rs::signature::{ML_DSA_87_SIGNING, PqdsaKeyPair};
use data_encoding::BASE64;
use pkcs8::der::asn1::BitStringRef;
use pkcs8::der::{Decode, Encode, pem};
use pkcs8::{
    AlgorithmIdentifierRef, DecodePrivateKey, EncodePrivateKey, ObjectIdentifier,
    PrivateKeyInfoRef, SubjectPublicKeyInfoRef,
};
use zeroize::Zeroizing;

use crate::key::Secret;
use crate::{Error, KeyAlg, PublicKey, SigningKey};

impl PublicKey {
    /// Reads an SPKI PEM block. A BOM, CRLF and text around the block do not matter.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        Self::from_der(&block(text, PUBLIC)?)
    }

    /// Reads SPKI DER.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let info = SubjectPublicKeyInfoRef::from_der(der).map_err(|_| Error::Malformed)?;
        Self::from_raw(
            key_alg(&info.algorithm)?,
            info.subject_public_key.as_bytes().ok_or(Error::Malformed)?,
        )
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

impl SigningKey {
    /// Reads a PKCS#8 PEM block; for ML-DSA-87, the seed, the expanded key or both.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        let der = block(text, PRIVATE)?;
        let info = PrivateKeyInfoRef::from_der(&der).map_err(|_| Error::Malformed)?;
        let secret = match key_alg(&info.algorithm)? {
            KeyAlg::Ed25519 => ed25519_dalek::SigningKey::from_pkcs8_der(&der)
                .ok()
                .map(Box::new)
                .map(Secret::Ed25519),
            KeyAlg::MlDsa87 => {
                PqdsaKeyPair::from_pkcs8(&ML_DSA_87_SIGNING, &der).ok().map(Secret::MlDsa87)
            }
        };
        Self::new(secret.ok_or(Error::Malformed)?)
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
            Secret::MlDsa87(key) => {
                key.to_pkcs8v1().ok().map(|document| document.as_ref().to_vec().into())
            }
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

/// The first block's octets, read by RFC 7468's lax grammar, which the PEM library lacks.
fn block(text: &str, wanted: &str) -> Result<Zeroizing<Vec<u8>>, Error> {
    let (_, rest) = text.split_once("-----BEGIN ").ok_or(Error::NotPem)?;
    let (label, rest) = rest.split_once("-----").ok_or(Error::NotPem)?;
    let (body, _) = rest.split_once("-----END ").ok_or(Error::NotPem)?;
    match label {
        _ if label == wanted => {
            let body = Zeroizing::new(body.split_whitespace().collect::<String>());
            BASE64.decode(body.as_bytes()).map(Zeroizing::new).map_err(|_| Error::Malformed)
        }
        PRIVATE => Err(Error::WantedPublic),
        PUBLIC => Err(Error::WantedPrivate),
        "ENCRYPTED PRIVATE KEY" if wanted == PUBLIC => Err(Error::WantedPublic),
        "ENCRYPTED PRIVATE KEY" => Err(Error::Encrypted),
        // A damaged first line would put key material in the message.
        _ if label.len() > 40 => Err(Error::NotPem),
        _ => Err(Error::Label(label.to_owned())),
    }
}

fn armor(label: &str, der: &[u8]) -> String {
    pem::encode_string(label, pem::LineEnding::LF, der).expect("the label is valid")
}

const PUBLIC: &str = "PUBLIC KEY";
const PRIVATE: &str = "PRIVATE KEY";
const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const ML_DSA_87: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.3.19");

#[cfg(test)]
mod tests {
    use aws_lc_rs::encoding::AsRawBytes;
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
        let Secret::MlDsa87(pair) = &*key.secret else { unreachable!() };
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
