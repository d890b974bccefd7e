//! Private keys under a passphrase.

use data_encoding::BASE64;
use npamp_crypto::{Passphrase, SigningKey};
use pkcs8::EncryptedPrivateKeyInfoRef;
use pkcs8::der::asn1::OctetStringRef;
use pkcs8::der::{Decode, Encode};
use pkcs8::pkcs5::pbes2::{EncryptionScheme, Kdf, Parameters, Pbkdf2Params, Salt, ScryptParams};

use crate::fixtures::KEYS;

/// No parameters make reading the key in `der` panic, or work past the limits.
pub(crate) fn check(der: &[u8]) {
    if is_slow_within_the_limits(der) {
        return;
    }
    let lines: Vec<_> = der.chunks(48).map(|line| BASE64.encode(line)).collect();
    let pem = format!("-----BEGIN {LABEL}-----\n{}\n-----END {LABEL}-----\n", lines.join("\n"));
    if let Err(error) = SigningKey::from_encrypted_pem(&pem, &Passphrase::new(SECRET).unwrap()) {
        assert!(!error.to_string().contains(SECRET));
    }
}

pub(crate) fn samples() -> [Vec<u8>; 2] {
    let scrypt = ScryptParams {
        salt: Salt::new(SALT).unwrap(),
        cost_parameter: 2,
        block_size: 1,
        parallelization: 1,
        key_length: None,
    };
    [Pbkdf2Params::hmac_sha256(1, SALT).unwrap().into(), scrypt.into()].map(seal)
}

fn seal(kdf: Kdf) -> Vec<u8> {
    let pem = KEYS[0].to_pem().unwrap();
    let base64: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    let parameters = Parameters { kdf, encryption: EncryptionScheme::Aes256Cbc { iv: [1; 16] } };
    let sealed = parameters.encrypt(SECRET, &BASE64.decode(base64.as_bytes()).unwrap()).unwrap();
    let info = EncryptedPrivateKeyInfoRef {
        encryption_algorithm: parameters.into(),
        encrypted_data: OctetStringRef::new(&sealed).unwrap(),
    };
    info.to_der().unwrap()
}

/// Such a key may take seconds. One past the limits is still tried, since it must be refused at once.
fn is_slow_within_the_limits(der: &[u8]) -> bool {
    let Ok(info) = EncryptedPrivateKeyInfoRef::from_der(der) else { return false };
    match info.encryption_algorithm.pbes2().map(|parameters| &parameters.kdf) {
        Some(Kdf::Pbkdf2(pbkdf2)) => SLOW_ROUNDS.contains(&pbkdf2.iteration_count),
        Some(Kdf::Scrypt(scrypt)) => {
            let passes = u64::from(scrypt.block_size) * u64::from(scrypt.parallelization);
            SLOW_BLOCKS.contains(&scrypt.cost_parameter.saturating_mul(passes))
        }
        _ => false,
    }
}

const LABEL: &str = "ENCRYPTED PRIVATE KEY";
const SECRET: &str = "open sesame";
const SALT: &[u8] = b"saltsalt";
const SLOW_ROUNDS: std::ops::RangeInclusive<u32> = 256..=10_000_000;
/// Of 128 octets each.
const SLOW_BLOCKS: std::ops::RangeInclusive<u64> = 256..=1 << 23;
