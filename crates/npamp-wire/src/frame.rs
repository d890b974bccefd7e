use bytes::{Buf, BufMut, BytesMut};
use nom::bytes::complete::take;
use nom::number::complete::{be_u8, be_u16, be_u32, be_u64};
use nom::{IResult, Parser};

use crate::{Channel, Error, FrameType};

/// A frame as it travels: the payload may still be sealed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The fixed header.
    pub header: Header,
    /// Everything after the header, with the AEAD tag if there is one.
    pub payload: BytesMut,
}

impl Frame {
    /// Takes the first frame off `input`, or returns `None` until all of it has arrived.
    ///
    /// A frame that declares more than `limit` octets is refused from its header alone, and a
    /// declared length never causes an allocation.
    pub fn split(input: &mut BytesMut, limit: usize) -> Result<Option<Self>, Error> {
        let Some(octets) = input.first_chunk() else { return Ok(None) };
        let header = Header::decode(octets)?;
        let len = HEADER_LEN as u64 + u64::from(header.payload_len);
        if len > limit as u64 {
            return Err(Error::FrameTooLarge(len, limit));
        }
        if (input.len() as u64) < len {
            return Ok(None);
        }
        input.advance(HEADER_LEN);
        Ok(Some(Self { header, payload: input.split_to(header.payload_len as usize) }))
    }
}

/// The 36-octet header of every frame.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// The four flag bits.
    pub flags: Flags,
    /// The type, read within the channel.
    pub frame_type: FrameType,
    /// The channel.
    pub channel: Channel,
    /// The position in this channel, direction and epoch.
    pub sequence: u64,
    /// The number of octets after the header, the AEAD tag included.
    pub payload_len: u32,
}

impl Header {
    /// A header with these fields.
    pub fn new(
        flags: Flags,
        frame_type: FrameType,
        channel: Channel,
        sequence: u64,
        payload_len: u32,
    ) -> Self {
        Self { flags, frame_type, channel, sequence, payload_len }
    }

    /// Parses a header, checking the CRC before any other field.
    pub fn decode(octets: &[u8; HEADER_LEN]) -> Result<Self, Error> {
        let parsed: IResult<&[u8], _, ()> =
            (take(4u8), be_u8, be_u16, be_u16, be_u64, be_u32, be_u32).parse(octets);
        let (reserved, (magic, version_flags, frame_type, channel, sequence, payload_len, crc)) =
            parsed.expect("the fields take 25 of the 36 octets");
        if crc != crc32c::crc32c(&octets[..AAD_LEN]) {
            return Err(Error::Checksum);
        }
        if magic != MAGIC {
            return Err(Error::Magic);
        }
        if version_flags >> 4 != VERSION {
            return Err(Error::Version(version_flags >> 4));
        }
        if reserved.iter().any(|&octet| octet != 0) {
            return Err(Error::Reserved);
        }
        let flags = Flags::from_bits(version_flags);
        Ok(Self::new(flags, FrameType(frame_type), Channel(channel), sequence, payload_len))
    }

    /// The header's octets. The first [`AAD_LEN`] are the AEAD's associated data.
    pub fn encode(&self) -> [u8; HEADER_LEN] {
        let mut octets = [0; HEADER_LEN];
        let mut out = &mut octets[..];
        out.put_slice(MAGIC);
        out.put_u8(VERSION << 4 | self.flags.0);
        out.put_u16(self.frame_type.0);
        out.put_u16(self.channel.0);
        out.put_u64(self.sequence);
        out.put_u32(self.payload_len);
        let crc = crc32c::crc32c(&octets[..AAD_LEN]);
        (&mut octets[AAD_LEN..]).put_u32(crc);
        octets
    }
}

/// The header's four flag bits.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Flags(u8);

impl Flags {
    /// No flag.
    pub const NONE: Self = Self(0);
    /// The payload is sealed.
    pub const ENC: Self = Self(0x02);
    /// The plaintext is compressed.
    pub const COMP: Self = Self(0x04);

    /// The flags in the low four bits.
    pub const fn from_bits(bits: u8) -> Self {
        Self(bits & 0x0F)
    }

    /// These flags and `other`'s.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// These flags but for `other`'s.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether any of `other`'s bits is set.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// The length of a frame header.
pub const HEADER_LEN: usize = 36;
/// The length of the header prefix that the CRC and the AEAD cover.
pub const AAD_LEN: usize = 21;
/// The largest frame, header included.
pub const MAX_FRAME_LEN: usize = 16 << 20;

const MAGIC: &[u8] = b"NPAM";
const VERSION: u8 = 2;

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(payload_len: u32) -> BytesMut {
        let header = Header::new(Flags::ENC, FrameType(0x100), Channel::BRIDGE, 7, payload_len);
        BytesMut::from(&header.encode()[..])
    }

    #[test]
    fn a_payload_is_sliced_not_copied() {
        let mut input = frame(3);
        input.extend_from_slice(b"abcNP");
        let at = input[HEADER_LEN..].as_ptr();
        let frame = Frame::split(&mut input, 39).unwrap().unwrap();
        assert_eq!(
            (frame.payload.as_ptr(), &frame.payload[..], &input[..]),
            (at, &b"abc"[..], &b"NP"[..])
        );
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_header() {
        assert_eq!(Frame::split(&mut frame(4), 39).unwrap_err(), Error::FrameTooLarge(40, 39));
        assert!(Frame::split(&mut frame(u32::MAX), MAX_FRAME_LEN).is_err());
    }

    #[test]
    fn a_declared_length_allocates_nothing() {
        let mut input = frame(15 << 20);
        assert!(Frame::split(&mut input, MAX_FRAME_LEN).unwrap().is_none());
        assert_eq!(input.capacity(), HEADER_LEN);
    }
}
