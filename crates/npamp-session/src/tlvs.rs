//! Payloads that are a fixed sequence of TLVs, in the handshake and after it.

use bytes::Bytes;
use npamp_wire::{Tag, Tlv};

use crate::Error;

/// The values of a payload that has exactly these TLVs, in this order.
pub(crate) fn exact_tlvs<const N: usize>(
    payload: Bytes,
    tags: [Tag; N],
) -> Result<[Bytes; N], Error> {
    in_order(Tlv::decode_all(payload)?, tags)
}

pub(crate) fn in_order<const N: usize>(
    tlvs: Vec<Tlv>,
    tags: [Tag; N],
) -> Result<[Bytes; N], Error> {
    let mut tlvs = tlvs.into_iter();
    let mut values = [const { Bytes::new() }; N];
    for (value, tag) in values.iter_mut().zip(tags) {
        *value = tlvs.next().filter(|tlv| tlv.tag == tag).ok_or(Error::Field(tag))?.value;
    }
    tlvs.next().map_or(Ok(values), |extra| Err(Error::Field(extra.tag)))
}

pub(crate) fn encode_tlvs(tlvs: &[(Tag, &[u8])]) -> Vec<u8> {
    let mut out = Vec::new();
    for (tag, value) in tlvs {
        Tlv::put(&mut out, *tag, value).expect("keys, signatures and offers are short");
    }
    out
}
