//! The header and TLV cases of upstream's conformance corpus.

use bytes::Bytes;
use npamp_testkit::{corpus, hex, int};
use npamp_wire::{Channel, Error, Flags, FrameType, Header, Tag, Tlv};

#[npamp_testkit::needs_data]
#[test]
fn header_decode_and_encode() {
    let header = |f: &dyn Fn(&str) -> u64| {
        let (frame_type, channel) =
            (FrameType(f("frameType") as u16), Channel(f("channel") as u16));
        Header::new(
            Flags::from_bits(f("flags") as u8),
            frame_type,
            channel,
            f("seq"),
            f("payloadLength") as u32,
        )
    };
    let errors = [
        None,
        Some(Error::Reserved),
        Some(Error::Checksum),
        Some(Error::Magic),
        Some(Error::Version(3)),
    ];
    for (case, error) in corpus("header.decode", 5).iter().zip(errors) {
        let expected = error.map_or_else(|| Ok(header(&|name| int(&case["expected"][name]))), Err);
        assert_eq!(Header::decode(&hex(&case["in"]["frame"]).try_into().unwrap()), expected);
    }
    for case in corpus("header.encode", 1) {
        assert_eq!(
            header(&|name| int(&case["in"][name])).encode()[..],
            hex(&case["expected"]["frame"])
        );
    }
}

#[npamp_testkit::needs_data]
#[test]
fn crc32c() {
    for case in corpus("crc32c", 1) {
        let octets = Header::new(Flags::NONE, FrameType::PING, Channel::CONTROL, 0, 0).encode();
        assert_eq!(octets[..21], hex(&case["in"]["octets"]));
        assert_eq!(octets[21..25], hex(&case["expected"]["crc32c"]));
    }
}

#[npamp_testkit::needs_data]
#[test]
fn tlv_decode_and_encode() {
    for case in corpus("tlv.decode", 2) {
        let expected = match case["result"] == "valid" {
            true => Ok(Tlv {
                tag: Tag(int(&case["expected"]["type"])),
                value: hex(&case["expected"]["value"]).into(),
            }),
            false => Err(Error::CriticalTlv(Tag(0x8001))),
        };
        assert_eq!(Tlv::take(&mut Bytes::from(hex(&case["in"]["tlv"]))), expected);
    }
    for case in corpus("tlv.encode", 5) {
        let mut out = Vec::new();
        Tlv::put(&mut out, Tag(int(&case["in"]["type"])), &hex(&case["in"]["value"])).unwrap();
        assert_eq!(out, hex(&case["expected"]["tlv"]));
    }
}
