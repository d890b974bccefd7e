//! Who may have made a signature: one key, or any signing certificate under some roots.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use data_encoding::HEXLOWER;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{
    CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use sha2::{Digest, Sha256};
use webpki::aws_lc_rs::{ECDSA_P256_SHA256, ECDSA_P384_SHA384, ECDSA_P521_SHA512};
use webpki::{EndEntityCert, KeyUsage, RawPublicKeyEntity, anchor_from_trusted_cert};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix;
use x509_cert::spki::SubjectPublicKeyInfoOwned;

use crate::Error;

/// Whom a verifier trusts. It displays with the SHA-256 of the key, or of each root.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Signer(Trusted);

#[derive(Clone, Debug, Eq, PartialEq)]
enum Trusted {
    Key(SubjectPublicKeyInfoDer<'static>),
    Roots(Vec<CertificateDer<'static>>),
}

impl Signer {
    /// The ECDSA key with this `SubjectPublicKeyInfo`.
    pub fn key(der: Vec<u8>) -> Result<Self, Error> {
        algorithm_of(&der)?;
        Ok(Self(Trusted::Key(der.into())))
    }

    /// As [`key`](Self::key), for a file with that key alone.
    pub fn key_in_pem(pem: &[u8]) -> Result<Self, Error> {
        let [only] =
            all_in_pem::<SubjectPublicKeyInfoDer<'_>>(pem).try_into().map_err(|_| Error::NoKey)?;
        Self::key(only.to_vec())
    }

    /// Whoever has a certificate for signing under one of these.
    pub fn roots(ders: Vec<Vec<u8>>) -> Result<Self, Error> {
        let roots: Vec<_> = ders.into_iter().map(CertificateDer::from).collect();
        if roots.is_empty() || roots.iter().any(|root| anchor_from_trusted_cert(root).is_err()) {
            return Err(Error::NoCertificate);
        }
        Ok(Self(Trusted::Roots(roots)))
    }

    /// As [`roots`](Self::roots), for each certificate in a file.
    pub fn roots_in_pem(pem: &[u8]) -> Result<Self, Error> {
        Self::roots(
            all_in_pem::<CertificateDer<'_>>(pem).iter().map(|root| root.to_vec()).collect(),
        )
    }

    /// Whether it is one key.
    pub fn is_key(&self) -> bool {
        matches!(self.0, Trusted::Key(_))
    }

    /// The key, or each root.
    pub fn ders(&self) -> Vec<&[u8]> {
        match &self.0 {
            Trusted::Key(key) => vec![key],
            Trusted::Roots(roots) => roots.iter().map(AsRef::as_ref).collect(),
        }
    }

    /// Checks `signature`, and gives the time at which the first certificate on its way ends.
    pub(crate) fn verify(
        &self,
        chain: &[Vec<u8>],
        message: &[u8],
        signature: &[u8],
        now: SystemTime,
    ) -> Result<Option<SystemTime>, Error> {
        let (key, valid_until) = match &self.0 {
            Trusted::Key(key) => (key.clone(), None),
            Trusted::Roots(roots) => {
                certified_key(roots, chain, now).map(|it| (it.key, Some(it.valid_until)))?
            }
        };
        let entity = RawPublicKeyEntity::try_from(&key).map_err(|_| Error::BadSignature)?;
        let algorithm = algorithm_of(&key).map_err(|_| Error::NotForSigning)?;
        entity.verify_signature(algorithm, message, signature).map_err(|_| Error::BadSignature)?;
        Ok(valid_until)
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digests: Vec<_> =
            self.ders().iter().map(|der| HEXLOWER.encode(&Sha256::digest(der))).collect();
        let kind = if self.is_key() { "the ECDSA key" } else { "a certificate under the root" };
        write!(f, "{kind} sha256:{}", digests.join(" or sha256:"))
    }
}

struct Certified {
    key: SubjectPublicKeyInfoDer<'static>,
    valid_until: SystemTime,
}

fn certified_key(
    roots: &[CertificateDer<'_>],
    chain: &[Vec<u8>],
    now: SystemTime,
) -> Result<Certified, Error> {
    let chain: Vec<_> = chain.iter().map(|der| CertificateDer::from(&der[..])).collect();
    let (leaf, intermediates) = chain.split_first().ok_or(Error::UnknownIssuer)?;
    let anchors: Vec<_> =
        roots.iter().filter_map(|root| anchor_from_trusted_cert(root).ok()).collect();
    let time = UnixTime::since_unix_epoch(now.duration_since(UNIX_EPOCH).unwrap_or_default());
    let entity = EndEntityCert::try_from(leaf).map_err(of_chain)?;
    // A root may vouch for web servers too, and none of those may sign.
    let purpose = KeyUsage::required_if_present(CODE_SIGNING);
    let path = entity
        .verify_for_usage(
            webpki::ALL_VERIFICATION_ALGS,
            &anchors,
            intermediates,
            time,
            purpose,
            None,
            None,
        )
        .map_err(of_chain)?;

    // webpki reads no key usage.
    let leaf = Parsed::new(leaf)?;
    if !leaf.usage.map_or(leaf.has_purposes, |usage| usage.digital_signature()) {
        return Err(Error::NotForSigning);
    }
    let mut valid_until = leaf.valid_until;
    for issuer in path.intermediate_certificates() {
        let issuer = Parsed::new(&issuer.der())?;
        if issuer.usage.is_some_and(|usage| !usage.key_cert_sign()) {
            return Err(Error::Chain("an issuer's key is not for signing certificates".into()));
        }
        valid_until = valid_until.min(issuer.valid_until);
    }
    Ok(Certified { key: entity.subject_public_key_info(), valid_until })
}

struct Parsed {
    usage: Option<pkix::KeyUsage>,
    has_purposes: bool,
    valid_until: SystemTime,
}

impl Parsed {
    fn new(der: &[u8]) -> Result<Self, Error> {
        let certificate = Certificate::from_der(der).map_err(Error::malformed)?.tbs_certificate;
        Ok(Self {
            usage: certificate.get().map_err(Error::malformed)?.map(|(_, usage)| usage),
            has_purposes: certificate
                .get::<pkix::ExtendedKeyUsage>()
                .map_err(Error::malformed)?
                .is_some(),
            valid_until: certificate.validity.not_after.to_system_time(),
        })
    }
}

fn of_chain(error: webpki::Error) -> Error {
    match error {
        webpki::Error::UnknownIssuer => Error::UnknownIssuer,
        webpki::Error::CertExpired { .. } | webpki::Error::CertNotValidYet { .. } => {
            Error::OutOfTime
        }
        webpki::Error::RequiredEkuNotFoundContext(_) | webpki::Error::CaUsedAsEndEntity => {
            Error::NotForSigning
        }
        other => Error::Chain(format!("{:.100}", other.to_string())),
    }
}

/// Each curve goes with the hash of its size, by the algorithm registry.
fn algorithm_of(key: &[u8]) -> Result<&'static dyn SignatureVerificationAlgorithm, Error> {
    let identifier =
        SubjectPublicKeyInfoOwned::from_der(key).and_then(|key| key.algorithm.to_der());
    let identifier = identifier.map_err(|_| Error::NoKey)?;
    // A short sequence has a header of two octets, which these identifiers lack.
    let fits = |it: &&dyn SignatureVerificationAlgorithm| {
        identifier.get(2..) == Some(&it.public_key_alg_id())
    };
    [ECDSA_P256_SHA256, ECDSA_P384_SHA384, ECDSA_P521_SHA512]
        .into_iter()
        .find(fits)
        .ok_or(Error::NoKey)
}

/// None, unless each can be read.
fn all_in_pem<T: PemObject>(pem: &[u8]) -> Vec<T> {
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
    T::pem_slice_iter(pem).collect::<Result<_, _>>().unwrap_or_default()
}

/// `id-kp-codeSigning`, 1.3.6.1.5.5.7.3.3.
const CODE_SIGNING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 3];
