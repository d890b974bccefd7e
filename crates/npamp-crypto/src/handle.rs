use std::fmt;
use std::str::FromStr;

use data_encoding::BASE32_NOPAD;
use sha2::{Digest, Sha256};

use crate::{Error, KeyAlg};

/// The self-certifying name of a public key (NPAMP-PEERHANDLE §2).
#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct PeerHandle([u8; 32]);

impl PeerHandle {
    pub(crate) fn of(alg: KeyAlg, raw_key: &[u8]) -> Self {
        let multicodec_varint = match alg {
            KeyAlg::Ed25519 => [0xED, 0x01],
            KeyAlg::MlDsa87 => [0x92, 0x24],
        };
        Self(Sha256::new().chain_update(multicodec_varint).chain_update(raw_key).finalize().into())
    }

    /// Sixteen hexadecimal digits that tell keys apart in file names. Too short to trust.
    pub fn key_id(&self) -> String {
        data_encoding::HEXLOWER.encode(&self.0[..8])
    }
}

impl fmt::Display for PeerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let multihash = [&MULTIHASH_SHA256[..], &self.0].concat();
        write!(f, "b{}", BASE32_NOPAD.encode(&multihash).to_ascii_lowercase())
    }
}

impl fmt::Debug for PeerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for PeerHandle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let text = text.trim().to_ascii_uppercase();
            let multihash = BASE32_NOPAD.decode(text.strip_prefix('B')?.as_bytes()).ok()?;
            multihash.strip_prefix(&MULTIHASH_SHA256)?.try_into().ok()
        };
        parse().map(Self).ok_or(Error::Handle)
    }
}

const MULTIHASH_SHA256: [u8; 2] = [0x12, 0x20];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SigningKey;

    #[test]
    fn known_answer() {
        let text = "bciqghkx6pr6upvf36u4zisi4pbkhweofjnxwqpz5k5dydazqbt27ucy";
        let handle =
            SigningKey::from_seed(KeyAlg::Ed25519, &[0x5e; 32]).unwrap().public_key().handle();
        assert_eq!(handle.to_string(), text);
        assert_eq!(format!("{}\r\n", text.to_uppercase()).parse(), Ok(handle));
        assert_eq!(text[..55].parse::<PeerHandle>(), Err(Error::Handle));
    }
}
