//! The transcript and the key schedule (handshake binding §3, §5 and §9).

use aws_lc_rs::{digest, hkdf, hmac};
use npamp_wire::{Channel, FrameType};
use zeroize::Zeroizing;

use crate::Aead;
use crate::protection::TrafficKey;

#[derive(Clone, Copy)]
pub(crate) enum Hash {
    Sha256,
    Sha384,
}

impl Hash {
    fn hkdf(self) -> hkdf::Algorithm {
        match self {
            Self::Sha256 => hkdf::HKDF_SHA256,
            Self::Sha384 => hkdf::HKDF_SHA384,
        }
    }

    fn digest(self) -> &'static digest::Algorithm {
        self.hkdf().hmac_algorithm().digest_algorithm()
    }
}

/// The end that sends. Its value is the direction octet of the key schedule.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Side {
    Client = 0,
    Server = 1,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        if self == Self::Client { Self::Server } else { Self::Client }
    }
}

/// Frame types and TLVs, as they were exchanged.
#[derive(Default)]
pub(crate) struct Transcript(Vec<u8>);

impl Transcript {
    pub(crate) fn add_frame(&mut self, frame_type: FrameType, tlvs: &[u8]) {
        self.0.extend_from_slice(&frame_type.0.to_be_bytes());
        self.add_tlvs(tlvs);
    }

    pub(crate) fn add_tlvs(&mut self, tlvs: &[u8]) {
        self.0.extend_from_slice(tlvs);
    }

    pub(crate) fn hash(&self, hash: Hash) -> Vec<u8> {
        digest::digest(hash.digest(), &self.0).as_ref().to_vec()
    }
}

/// A node of the key schedule, wiped on drop.
#[derive(Clone)]
pub(crate) struct Secret {
    pub(crate) hash: Hash,
    pub(crate) octets: Zeroizing<Vec<u8>>,
}

impl Secret {
    /// HKDF-Extract, which RFC 5869 defines as HMAC under the salt. An empty salt equals zeros.
    pub(crate) fn extract(hash: Hash, salt: &[u8], input: &[u8]) -> Self {
        let salt = hmac::Key::new(hash.hkdf().hmac_algorithm(), salt);
        Self { hash, octets: hmac::sign(&salt, input).as_ref().to_vec().into() }
    }

    /// HKDF-Expand-Label; `None` past HKDF's output limit.
    pub(crate) fn expand_label(
        &self,
        label: &str,
        context: &[u8],
        len: u16,
    ) -> Option<Zeroizing<Vec<u8>>> {
        let (label_len, context_len) =
            (u8::try_from(PREFIX.len() + label.len()).ok()?, u8::try_from(context.len()).ok()?);
        let info = [
            &len.to_be_bytes()[..],
            &[label_len],
            PREFIX,
            label.as_bytes(),
            &[context_len],
            context,
        ];
        let mut out = Zeroizing::new(vec![0; len.into()]);
        let key = hkdf::Prk::new_less_safe(self.hash.hkdf(), &self.octets);
        key.expand(&info, Len(out.len())).ok()?.fill(&mut out).ok()?;
        Some(out)
    }

    pub(crate) fn derive(&self, label: &str, context: &[u8]) -> Self {
        let len = self.hash.digest().output_len() as u16;
        Self { hash: self.hash, octets: self.expand_label(label, context, len).expect(SHORT) }
    }

    pub(crate) fn traffic_secret(
        &self,
        side: Side,
        epoch: u64,
        aead: Aead,
        channel: Channel,
    ) -> Self {
        let context = [
            &[side as u8][..],
            &epoch.to_be_bytes(),
            &(aead as u16).to_be_bytes(),
            &channel.0.to_be_bytes(),
        ];
        self.derive("traffic", &context.concat())
    }

    pub(crate) fn traffic_key(
        &self,
        side: Side,
        epoch: u64,
        aead: Aead,
        channel: Channel,
    ) -> TrafficKey {
        let secret = self.traffic_secret(side, epoch, aead, channel);
        let part = |label, len| secret.expand_label(label, &[], len).expect(SHORT);
        TrafficKey::new(aead, &part("key", 32), &part("iv", 12))
            .expect("the lengths are the AEAD's")
    }

    pub(crate) fn mac(&self, message: &[u8]) -> Vec<u8> {
        hmac::sign(&self.mac_key(), message).as_ref().to_vec()
    }

    /// Compares in constant time.
    pub(crate) fn verify_mac(&self, message: &[u8], mac: &[u8]) -> bool {
        hmac::verify(&self.mac_key(), message, mac).is_ok()
    }

    fn mac_key(&self) -> hmac::Key {
        hmac::Key::new(self.hash.hkdf().hmac_algorithm(), &self.octets)
    }

    /// The root of ratchet generation `next` (§9.1).
    pub(crate) fn ratchet(&self, next: u64) -> Self {
        self.derive("master ratchet", &next.to_be_bytes())
    }

    /// The root after a fresh KEM exchange (§9.2).
    pub(crate) fn rekem(&self, shared: &[u8], exchange: &Transcript) -> Self {
        Self::extract(self.hash, &self.octets, shared)
            .derive("master ratchet rekem", &exchange.hash(self.hash))
    }
}

struct Len(usize);

impl hkdf::KeyType for Len {
    fn len(&self) -> usize {
        self.0
    }
}

const PREFIX: &[u8] = b"n-pamp ";
const SHORT: &str = "our labels, contexts and lengths are short";
