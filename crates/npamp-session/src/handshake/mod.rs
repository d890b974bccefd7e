//! The four-frame handshake (handshake binding §1), the same for both generations.

pub(crate) mod auth;
pub(crate) mod client;
pub(crate) mod server;

use bytes::Bytes;
use npamp_wire::{Channel, Flags, Frame, FrameType, Header, Tag, Tlv};

use crate::Error;
use crate::schedule::Transcript;
pub(crate) use crate::tlvs::encode_tlvs;
use crate::tlvs::in_order;

/// Writes a cleartext hello.
fn send_hello(
    out: &mut Vec<u8>,
    transcript: &mut Transcript,
    frame_type: FrameType,
    tlvs: &[(Tag, &[u8])],
) {
    let payload = encode_tlvs(tlvs);
    let header = Header::new(Flags::NONE, frame_type, Channel::CONTROL, 0, payload.len() as u32);
    crate::record::frame('>', &header);
    out.extend(header.encode());
    out.extend(&payload);
    transcript.add_frame(frame_type, &payload);
}

/// The values of `tags` in a cleartext hello. Other TLVs are skipped, but enter the transcript.
fn read_hello<const N: usize>(
    frame: Frame,
    transcript: &mut Transcript,
    frame_type: FrameType,
    tags: [Tag; N],
) -> Result<[Bytes; N], Error> {
    let Frame { header, payload, .. } = frame;
    if header != Header::new(Flags::NONE, frame_type, Channel::CONTROL, 0, header.payload_len) {
        return Err(Error::Unexpected(header.frame_type, header.channel));
    }
    transcript.add_frame(frame_type, &payload);
    let mut tlvs = Tlv::decode_all(payload.freeze())?;
    tlvs.retain(|tlv| tags.contains(&tlv.tag));
    in_order(tlvs, tags)
}

fn encode_list(values: impl IntoIterator<Item = u16>) -> Vec<u8> {
    values.into_iter().flat_map(u16::to_be_bytes).collect()
}

fn decode_list(octets: &[u8], tag: Tag) -> Result<Vec<u16>, Error> {
    match octets.as_chunks() {
        (pairs, []) => Ok(pairs.iter().copied().map(u16::from_be_bytes).collect()),
        _ => Err(Error::Field(tag)),
    }
}

const CLIENT_HELLO: FrameType = FrameType(0x0100);
const SERVER_HELLO: FrameType = FrameType(0x0101);
const SERVER_AUTH: FrameType = FrameType(0x0102);
const CLIENT_AUTH: FrameType = FrameType(0x0103);
const OFFERS: [Tag; 5] =
    [Tag::PROFILE_OFFER, Tag::KEM_OFFER, Tag::SIG_OFFER, Tag::AEAD_OFFER, Tag::KEM_SHARE];
const SELECTIONS: [Tag; 5] =
    [Tag::PROFILE_SELECT, Tag::KEM_SELECT, Tag::SIG_SELECT, Tag::AEAD_SELECT, Tag::KEM_CIPHERTEXT];
