//! Sealing and opening one frame.

use aws_lc_rs::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey};
use bytes::Bytes;
use npamp_wire::{AAD_LEN, Channel, Flags, Frame, FrameType, HEADER_LEN, Header};
use zeroize::Zeroizing;

use crate::{Aead, OpenedFrame};

/// The key and IV of one direction, epoch, AEAD and channel.
pub(crate) struct TrafficKey {
    key: LessSafeKey,
    iv: Zeroizing<[u8; 12]>,
}

impl TrafficKey {
    pub(crate) fn new(aead: Aead, key: &[u8], iv: &[u8]) -> Option<Self> {
        let algorithm = match aead {
            Aead::Aes256Gcm => &aead::AES_256_GCM,
            Aead::ChaCha20Poly1305 => &aead::CHACHA20_POLY1305,
        };
        Some(Self {
            key: LessSafeKey::new(UnboundKey::new(algorithm, key).ok()?),
            iv: Zeroizing::new(iv.try_into().ok()?),
        })
    }

    /// Appends a frame whose plaintext is the concatenation of `parts`, sealed in place.
    pub(crate) fn seal(
        &self,
        out: &mut Vec<u8>,
        channel: Channel,
        frame_type: FrameType,
        sequence: u64,
        parts: &[&[u8]],
    ) {
        let len = sealed_len(parts);
        self.seal_under(
            out,
            Header::new(Flags::ENC, frame_type, channel, sequence, len as u32),
            parts,
        );
    }

    pub(crate) fn seal_under(&self, out: &mut Vec<u8>, header: Header, parts: &[&[u8]]) {
        let nonce = Nonce::assume_unique_for_key(self.nonce(header.sequence));
        crate::record::frame('>', &header);
        out.reserve(HEADER_LEN + header.payload_len as usize);
        let header = header.encode();
        out.extend_from_slice(&header);
        let start = out.len();
        parts.iter().for_each(|part| out.extend_from_slice(part));
        let tag = self.key.seal_in_place_separate_tag(
            nonce,
            Aad::from(&header[..AAD_LEN]),
            &mut out[start..],
        );
        out.extend_from_slice(tag.expect("a frame is far below the AEAD's length limit").as_ref());
    }

    /// Opens a frame in place; `None` unless it is authentic.
    pub(crate) fn open(&self, Frame { header, mut payload, .. }: Frame) -> Option<OpenedFrame> {
        if !header.flags.intersects(Flags::ENC) {
            return None;
        }
        let nonce = Nonce::assume_unique_for_key(self.nonce(header.sequence));
        let len = self
            .key
            .open_in_place(nonce, Aad::from(&header.encode()[..AAD_LEN]), &mut payload)
            .ok()?
            .len();
        payload.truncate(len);
        Some(OpenedFrame {
            channel: header.channel,
            frame_type: header.frame_type,
            payload: Bytes::from(payload),
            compressed: header.flags.intersects(Flags::COMP),
        })
    }

    pub(crate) fn nonce(&self, sequence: u64) -> [u8; 12] {
        let mut nonce = *self.iv;
        nonce[4..].iter_mut().zip(sequence.to_be_bytes()).for_each(|(octet, mask)| *octet ^= mask);
        nonce
    }
}

/// The Payload Length of a frame that carries `parts`.
pub(crate) fn sealed_len(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum::<usize>() + TAG_LEN
}

pub(crate) const TAG_LEN: usize = 16;
