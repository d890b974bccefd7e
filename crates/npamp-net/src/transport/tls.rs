use std::io;
use std::sync::{Arc, PoisonError, RwLock};

use npamp_crypto::{KeyAlg, SigningKey};
use npamp_wire::Generation;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::aws_lc_rs::kx_group::SECP256R1;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme};

use super::provider::provider;

/// The outer TLS layer.
///
/// By default a server makes a throwaway certificate and a client takes any: the N-PAMP handshake
/// and the pinned peer authenticate. A certificate and a CA add to that, and never replace it.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    certificate: Option<Arc<CertifiedKey>>,
    verifier: Option<Arc<WebPkiServerVerifier>>,
    authorities: Vec<CertificateDer<'static>>,
}

/// The certificate that a running server presents. Clones share it.
#[derive(Clone, Debug)]
pub struct Certificate(Arc<RwLock<Arc<CertifiedKey>>>);

impl Tls {
    /// Has a server present this certificate chain and key, both PEM.
    pub fn with_certificate(self, chain: &[u8], key: &[u8]) -> io::Result<Self> {
        let mut keys = PrivateKeyDer::pem_slice_iter(past_bom(key));
        let Some(Ok(key)) = keys.next() else {
            return Err(io::Error::other("the TLS key file has no unencrypted PEM key"));
        };
        if keys.next().is_some() {
            return Err(io::Error::other("the TLS key file holds several keys, but one is wanted"));
        }
        let certified = CertifiedKey::from_der(certificates(chain)?, key, &provider());
        Ok(Self { certificate: Some(Arc::new(certified.map_err(io::Error::other)?)), ..self })
    }

    /// Has a client require a certificate for the locator's host, from one of these CAs in PEM.
    pub fn with_ca(self, authorities: &[u8]) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        let authorities = certificates(authorities)?;
        authorities
            .iter()
            .cloned()
            .try_for_each(|root| roots.add(root))
            .map_err(io::Error::other)?;
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
        Ok(Self { verifier: Some(verifier.map_err(io::Error::other)?), authorities, ..self })
    }

    /// The certificates given to [`with_ca`](Self::with_ca), in DER.
    pub fn authorities(&self) -> Vec<Vec<u8>> {
        self.authorities.iter().map(|certificate| certificate.to_vec()).collect()
    }

    pub(super) fn client_config(&self) -> ClientConfig {
        // X25519 has the only share. A server would prefer any other group to it, except P-256,
        // which RFC 8446 §9.1 makes mandatory. A server that needs that one asks for a retry.
        let mut provider = provider();
        let groups = &mut Arc::make_mut(&mut provider).kx_groups;
        groups.truncate(1);
        groups.push(SECP256R1);
        let verifier: Arc<dyn ServerCertVerifier> = match &self.verifier {
            Some(verifier) => verifier.clone(),
            None => Arc::new(AnyCertificate(provider.signature_verification_algorithms)),
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13]);
        let builder = builder.expect("the provider has TLS 1.3 suites").dangerous();
        let mut config = builder.with_custom_certificate_verifier(verifier).with_no_client_auth();
        config.resumption = Resumption::disabled();
        config
    }

    pub(crate) fn presented(&self) -> io::Result<Certificate> {
        let certified =
            self.certificate.clone().map_or_else(throwaway, Ok).map_err(io::Error::other)?;
        Ok(Certificate(Arc::new(RwLock::new(certified))))
    }
}

impl Certificate {
    /// Presents that of `tls`, if it has one, to later connections over TCP and QUIC alike.
    pub fn replace(&self, tls: &Tls) {
        if let Some(certified) = &tls.certificate {
            *self.0.write().unwrap_or_else(PoisonError::into_inner) = certified.clone();
        }
    }

    pub(crate) fn server_config(
        &self,
        generations: &[Generation],
    ) -> io::Result<Arc<ServerConfig>> {
        let builder = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&rustls::version::TLS13]);
        let builder = builder.map_err(io::Error::other)?.with_no_client_auth();
        let mut config = builder.with_cert_resolver(Arc::new(Resolver(self.clone())));
        config.alpn_protocols = alpn(generations);
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config))
    }
}

/// Keeps rustls out of the public API.
#[derive(Debug)]
struct Resolver(Certificate);

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let Self(Certificate(current)) = self;
        Some(current.read().unwrap_or_else(PoisonError::into_inner).clone())
    }
}

pub(super) fn alpn(generations: &[Generation]) -> Vec<Vec<u8>> {
    generations.iter().map(|generation| generation.rules().alpn.into()).collect()
}

fn certificates(pem: &[u8]) -> io::Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(past_bom(pem)).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| io::Error::other("the file has no PEM certificate"))
}

fn past_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

fn throwaway() -> Result<Arc<CertifiedKey>, Box<dyn std::error::Error + Send + Sync>> {
    let der = PrivatePkcs8KeyDer::from(SigningKey::generate(KeyAlg::Ed25519)?.to_der()?.to_vec());
    let signer = rcgen::KeyPair::from_pkcs8_der_and_sign_algo(&der, &rcgen::PKCS_ED25519)?;
    let certificate = rcgen::CertificateParams::new(["npamp".to_owned()])?.self_signed(&signer)?;
    Ok(Arc::new(CertifiedKey::from_der(vec![certificate.into()], der.into(), &provider())?))
}

#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(rustls::PeerIncompatible::Tls12NotOffered.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rustls::sign::SingleCertAndKey;
    use rustls::{ClientConnection, Connection, HandshakeKind, NamedGroup, ServerConnection};

    use super::*;

    /// Runs a handshake in memory, and returns how it went and its group.
    fn handshake(client: ClientConfig, server: Arc<ServerConfig>) -> (HandshakeKind, NamedGroup) {
        let client = ClientConnection::new(client.into(), "npamp".try_into().unwrap()).unwrap();
        let mut ends = [Connection::from(client), ServerConnection::new(server).unwrap().into()];
        while ends.iter().any(|end| end.is_handshaking()) {
            let mut flight = Vec::new();
            while ends[0].wants_write() {
                ends[0].write_tls(&mut flight).unwrap();
            }
            ends[1].read_tls(&mut &flight[..]).unwrap();
            ends[1].process_new_packets().unwrap();
            ends.reverse();
        }
        (ends[0].handshake_kind().unwrap(), ends[0].negotiated_key_exchange_group().unwrap().name())
    }

    #[test]
    fn rfc_8446_9_1_a_peer_that_has_only_p256_connects_in_both_roles() {
        let mut only_p256 = rustls::crypto::aws_lc_rs::default_provider();
        only_p256.kx_groups = vec![SECP256R1];
        let verifier = Arc::new(AnyCertificate(only_p256.signature_verification_algorithms));
        let client = ClientConfig::builder_with_provider(only_p256.clone().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_no_client_auth();
        let server = ServerConfig::builder_with_provider(only_p256.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(throwaway().unwrap())));

        let ours = Tls::default();
        assert_eq!(
            handshake(client, ours.presented().unwrap().server_config(&[]).unwrap()),
            (HandshakeKind::Full, NamedGroup::secp256r1)
        );
        assert_eq!(
            handshake(ours.client_config(), server.into()),
            (HandshakeKind::FullWithHelloRetryRequest, NamedGroup::secp256r1)
        );
    }

    #[test]
    fn our_two_ends_take_x25519_without_a_retry() {
        let ours = Tls::default();
        assert_eq!(
            handshake(ours.client_config(), ours.presented().unwrap().server_config(&[]).unwrap()),
            (HandshakeKind::Full, NamedGroup::X25519)
        );
    }

    /// Any other share would start aws-lc's generator, which is slow in an installed binary.
    #[test]
    fn a_client_offers_one_small_key_share() {
        let config = Tls::default().client_config();
        let mut client = ClientConnection::new(config.into(), "npamp".try_into().unwrap()).unwrap();
        assert!(client.write_tls(&mut Vec::new()).unwrap() < 300);
    }
}
