use bytes::{BufMut, Bytes};
use nom::multi::length_data;
use nom::number::complete::be_u16;
use nom::{IResult, Parser};

use crate::{Error, MAX_TLVS, Tag};

/// One type-length-value field.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Tlv {
    /// The type.
    pub tag: Tag,
    /// The value, a slice of the input.
    pub value: Bytes,
}

impl Tlv {
    /// The tag at the start of `input`, without consuming it.
    pub fn peek(input: &[u8]) -> Option<Tag> {
        input.first_chunk().map(|octets| Tag(u16::from_be_bytes(*octets)))
    }

    /// Takes one TLV off `input`, which is unchanged on an error. Critical tags are refused.
    pub fn take(input: &mut Bytes) -> Result<Self, Error> {
        let parsed: IResult<&[u8], _, ()> = (be_u16, length_data(be_u16)).parse(input);
        let (_, (tag, value)) = parsed.map_err(|_| Error::TlvTruncated)?;
        let (tag, len) = (Tag(tag), 4 + value.len());
        if tag.is_critical() {
            return Err(Error::CriticalTlv(tag));
        }
        Ok(Self { tag, value: input.split_to(len).slice(4..) })
    }

    /// Parses a payload that holds nothing but TLVs.
    pub fn decode_all(mut input: Bytes) -> Result<Vec<Self>, Error> {
        let mut tlvs = Vec::new();
        while !input.is_empty() {
            if tlvs.len() == MAX_TLVS {
                return Err(Error::TooManyTlvs);
            }
            tlvs.push(Self::take(&mut input)?);
        }
        Ok(tlvs)
    }

    /// Appends a TLV to `out`.
    pub fn put(out: &mut impl BufMut, tag: Tag, value: &[u8]) -> Result<(), Error> {
        let len = u16::try_from(value.len()).map_err(|_| Error::ValueTooLong(value.len()))?;
        out.put_u16(tag.0);
        out.put_u16(len);
        out.put_slice(value);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_exact() {
        assert_eq!(Tlv::decode_all([0, 1, 0, 0].repeat(64).into()).unwrap().len(), 64);
        assert_eq!(Tlv::decode_all([0, 1, 0, 0].repeat(65).into()), Err(Error::TooManyTlvs));
        assert_eq!(Tlv::decode_all(vec![0, 1, 0, 2, 9].into()), Err(Error::TlvTruncated));
        assert_eq!(Tlv::put(&mut vec![], Tag(1), &[0; 65536]), Err(Error::ValueTooLong(65536)));
    }
}
