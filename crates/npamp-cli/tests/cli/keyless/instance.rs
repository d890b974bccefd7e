//! A private Sigstore instance: a CA, a certificate log and a Rekor log, each with a key of its own.

use std::time::{SystemTime, UNIX_EPOCH};

use data_encoding::BASE64;
use npamp_crypto::Digest;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, ExtendedKeyUsagePurpose,
    IsCa, KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use serde_json::{Value, json};

pub(crate) struct Instance {
    ca: CertifiedIssuer<'static, KeyPair>,
    certificate_log: KeyPair,
    rekor: KeyPair,
}

impl Instance {
    pub(crate) fn new() -> Self {
        let mut ca = CertificateParams::default();
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, new_key()).unwrap();
        Self { ca, certificate_log: new_key(), rekor: new_key() }
    }

    pub(crate) fn trusted_root(&self) -> String {
        let valid = json!({ "start": "2020-01-01T00:00:00Z" });
        let log = |key: &KeyPair| {
            json!({
                "baseUrl": "https://log.example",
                "hashAlgorithm": "SHA2_256",
                "publicKey": {
                    "rawBytes": base64(key.subject_public_key_info()),
                    "keyDetails": "PKIX_ECDSA_P256_SHA_256",
                    "validFor": valid,
                },
                "logId": { "keyId": base64(key_id(key).octets()) },
            })
        };
        let root = json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": [log(&self.rekor)],
            "ctlogs": [log(&self.certificate_log)],
            "certificateAuthorities": [{
                "subject": { "organization": "example", "commonName": "ca" },
                "uri": "https://ca.example",
                "certChain": { "certificates": [{ "rawBytes": base64(self.ca.der()) }] },
                "validFor": valid,
            }],
        });
        root.to_string()
    }

    /// The bundle that `cosign sign-blob` would get for `artifact`.
    pub(crate) fn sign(&self, artifact: &[u8], identity: &str, issuer: &str) -> String {
        let key = new_key();
        let certificate = self.certify(&key, identity, issuer);
        let signature = base64(key.sign(artifact).unwrap());
        let digest = Digest::sha256(artifact);
        let pem = pem(&certificate);
        let body = json!({
            "apiVersion": "0.0.1",
            "kind": "hashedrekord",
            "spec": {
                "data": { "hash": { "algorithm": "sha256", "value": digest.hex() } },
                "signature": { "content": signature, "publicKey": { "content": base64(pem) } },
            },
        });
        let bundle = json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {
                "certificate": { "rawBytes": base64(certificate) },
                "tlogEntries": [self.log(body.to_string().as_bytes())],
            },
            "messageSignature": {
                "messageDigest": { "algorithm": "SHA2_256", "digest": base64(digest.octets()) },
                "signature": signature,
            },
        });
        bundle.to_string()
    }

    /// The bundle that `model_signing sign sigstore` would get for `statement`.
    pub(crate) fn attest(&self, statement: &str, identity: &str, issuer: &str) -> String {
        const TYPE: &str = "application/vnd.in-toto+json";
        let key = new_key();
        let certificate = self.certify(&key, identity, issuer);
        let message = format!("DSSEv1 {} {TYPE} {} {statement}", TYPE.len(), statement.len());
        let signature = base64(key.sign(message.as_bytes()).unwrap());
        let envelope = json!({ "payload": base64(statement), "payloadType": TYPE, "signatures": [{ "sig": signature }] });
        let hash = |text: &str| json!({ "algorithm": "sha256", "value": Digest::sha256(text.as_bytes()).hex() });
        let body = json!({
            "apiVersion": "0.0.1",
            "kind": "dsse",
            "spec": {
                "envelopeHash": hash(&envelope.to_string()),
                "payloadHash": hash(statement),
                "signatures": [{ "signature": signature, "verifier": base64(pem(&certificate)) }],
            },
        });
        let mut entry = self.log(body.to_string().as_bytes());
        entry["kindVersion"]["kind"] = "dsse".into();
        let bundle = json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": { "certificate": { "rawBytes": base64(certificate) }, "tlogEntries": [entry] },
            "dsseEnvelope": envelope,
        });
        bundle.to_string()
    }

    fn certify(&self, key: &KeyPair, identity: &str, issuer: &str) -> Vec<u8> {
        let mut leaf = CertificateParams::default();
        leaf.subject_alt_names = vec![SanType::URI(identity.try_into().unwrap())];
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        leaf.custom_extensions.push(CustomExtension::from_oid_content(ISSUER_OID, issuer.into()));
        let timestamps = self.timestamps(leaf.signed_by(key, &self.ca).unwrap().der());
        leaf.custom_extensions.push(CustomExtension::from_oid_content(SCT_OID, timestamps));
        leaf.signed_by(key, &self.ca).unwrap().der().to_vec()
    }

    /// The extension with the log's timestamp of `precertificate` (RFC 6962 §3.2 and §3.3).
    fn timestamps(&self, precertificate: &[u8]) -> Vec<u8> {
        // The certificate and its first field both have a length of two octets.
        assert_eq!([precertificate[1], precertificate[5]], [0x82; 2]);
        let len = usize::from(u16::from_be_bytes([precertificate[6], precertificate[7]]));
        let to_be_signed = &precertificate[4..8 + len];

        let time = (now() * 1000).to_be_bytes();
        let (version, no_extensions) = ([0], [0, 0]);
        let (of_a_certificate, precert_entry, sha256_with_ecdsa) = ([0], [0, 1], [4, 3]);
        let message = [
            &version[..],
            &of_a_certificate,
            &time,
            &precert_entry,
            key_id(self.ca.key()).octets(),
            &with_length(3, to_be_signed),
            &no_extensions,
        ]
        .concat();
        let timestamp = [
            &version[..],
            key_id(&self.certificate_log).octets(),
            &time,
            &no_extensions,
            &sha256_with_ecdsa,
            &with_length(2, &self.certificate_log.sign(&message).unwrap()),
        ]
        .concat();
        let list = with_length(2, &with_length(2, &timestamp));
        assert!(list.len() < 0x80);
        let octet_string = [0x04];
        [&octet_string[..], &with_length(1, &list)].concat()
    }

    /// The entry of a log that holds nothing but `body`.
    fn log(&self, body: &[u8]) -> Value {
        let (id, time) = (key_id(&self.rekor), now());
        let promise = format!(
            r#"{{"body":"{}","integratedTime":{time},"logID":"{}","logIndex":0}}"#,
            base64(body),
            id.hex()
        );
        let root_hash = base64(Digest::sha256(&[&[0], body].concat()).octets());
        let note = format!("log.example - 1\n1\n{root_hash}\n");
        let signature = [&id.octets()[..4], &self.rekor.sign(note.as_bytes()).unwrap()].concat();
        json!({
            "logIndex": "0",
            "logId": { "keyId": base64(id.octets()) },
            "kindVersion": { "kind": "hashedrekord", "version": "0.0.1" },
            "integratedTime": time.to_string(),
            "inclusionPromise": {
                "signedEntryTimestamp": base64(self.rekor.sign(promise.as_bytes()).unwrap()),
            },
            "inclusionProof": {
                "logIndex": "0",
                "rootHash": root_hash,
                "treeSize": "1",
                "hashes": [],
                "checkpoint": { "envelope": format!("{note}\n— log.example {}\n", base64(signature)) },
            },
            "canonicalizedBody": base64(body),
        })
    }
}

fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

fn key_id(key: &KeyPair) -> Digest {
    Digest::sha256(&key.subject_public_key_info())
}

fn with_length(width: usize, octets: &[u8]) -> Vec<u8> {
    [&(octets.len() as u64).to_be_bytes()[8 - width..], octets].concat()
}

fn base64(octets: impl AsRef<[u8]>) -> String {
    BASE64.encode(octets.as_ref())
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

const ISSUER_OID: &[u64] = &[1, 3, 6, 1, 4, 1, 57264, 1, 1];
const SCT_OID: &[u64] = &[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2];

fn pem(certificate: &[u8]) -> String {
    format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", base64(certificate))
}
