//! What parses must encode back to the same thing.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use npamp_bridge::{Message, Report};
use npamp_cc_doc::{Binding, DocumentSet, Mapping, Part};
use npamp_crypto::{DigestAlg, PeerHandle, PublicKey, Registry, SigningKey};
use npamp_disc::{Discovery, Filter};
use npamp_map_agents_json::AgentsJson;
use npamp_model::{Findings, Format, review_alone};
use npamp_net::Locator;
use npamp_wire::cbor::Value;
use npamp_wire::{Frame, FrameType, Generation, Tlv};

/// Frames, and wherever the stream is cut.
pub fn frame(input: &[u8]) {
    let split = |piece_len: usize| {
        let (mut buffer, mut encoded) = (BytesMut::new(), Vec::new());
        for piece in input.chunks(piece_len) {
            buffer.extend_from_slice(piece);
            while let Ok(Some(frame)) = Frame::split(&mut buffer, 1 << 16) {
                encoded.extend(frame.header.encode().iter().chain(&frame.payload));
            }
        }
        encoded
    };
    let whole: Vec<u8> = split(usize::MAX);
    assert!(input.starts_with(&whole) && whole == split(7));
}

/// A payload of TLVs.
pub fn tlv(input: &[u8]) {
    let Ok(tlvs) = Tlv::decode_all(Bytes::copy_from_slice(input)) else { return };
    let mut encoded = Vec::new();
    tlvs.iter().for_each(|tlv| Tlv::put(&mut encoded, tlv.tag, &tlv.value).unwrap());
    assert_eq!(encoded, input);
}

/// A CBOR body.
pub fn cbor(input: &[u8]) {
    assert!(Value::decode(input).ok().is_none_or(|value| value.encode() == input));
}

/// A frame type, then a Bridge payload.
pub fn envelope(input: &[u8]) {
    let Some((frame_type, payload)) = typed(input) else { return };
    for &generation in Generation::ALL {
        let Ok(message) = Message::decode(frame_type, Bytes::copy_from_slice(payload), generation)
        else {
            continue;
        };
        assert_eq!(message.encode(generation).unwrap().to_payload(), payload);
        assert_text(&Report::decode(message.body).to_string());
    }
}

/// A DocumentBinding's value.
pub fn binding(input: &[u8]) {
    let Ok(binding) = Binding::decode(&Bytes::copy_from_slice(input)) else { return };
    let mut expected = input.to_vec();
    // A document's proof_index is ignored, and sent as zero.
    if binding.part == Part::Document {
        expected[input.len() - 3] = 0;
    }
    assert_eq!(binding.encode().unwrap(), expected);
}

/// A frame type, then a Discovery payload. Every answer must parse too.
pub fn disc(input: &[u8]) {
    let Some((frame_type, payload)) = typed(input) else { return };
    if let Ok(message) = npamp_disc::Message::decode(frame_type, payload) {
        let (again_type, again) = message.encode();
        assert_eq!(npamp_disc::Message::decode(again_type, &again), Ok(message));
    }
    let mut discovery = Discovery::new(Arc::default());
    discovery.subscribe(Filter::default());
    (0..2).for_each(|_| discovery.handle_frame(frame_type, payload));
    while let Some((frame_type, answer)) = discovery.poll_transmit(usize::MAX) {
        npamp_disc::Message::decode(frame_type, &answer).unwrap();
    }
}

/// A locator's text.
pub fn locator(input: &[u8]) {
    match String::from_utf8_lossy(input).parse::<Locator>() {
        Ok(locator) => {
            assert_text(&locator.to_string());
            assert_eq!(locator.to_string().parse(), Ok(locator));
        }
        Err(error) => assert_text(&error.to_string()),
    }
}

/// A key in PEM or DER, an encrypted key, or a handle.
pub fn key(input: &[u8]) {
    crate::encrypted::check(input);
    let text = String::from_utf8_lossy(input);
    for key in [PublicKey::from_pem(&text), PublicKey::from_der(input)] {
        match key {
            Ok(key) => assert_eq!(PublicKey::from_pem(&key.to_pem()), Ok(key)),
            Err(error) => assert_text(&error.to_string()),
        }
    }
    if let Ok(key) = SigningKey::from_pem(&text)
        && let Ok(signature) = key.sign_document(b"{}")
    {
        assert!(key.public_key().verify(b"{}", &signature));
    }
    if let Ok(handle) = text.parse::<PeerHandle>() {
        assert!(text.trim().eq_ignore_ascii_case(&handle.to_string()));
    }
}

/// An agents.json, and an OpenAPI source in YAML. Only invalid JSON stops a publisher.
pub fn documents(input: &[u8]) {
    let source = DocumentSet::new(
        "s",
        "application/yaml",
        input.to_vec().into(),
        DigestAlg::SHA256,
        &Registry::default(),
    );
    let manifest = br#"{"sources":[{"id":"a"}]}"#;
    assert!(AgentsJson.review(manifest, &[("a", &source.unwrap())], &Findings::default()).is_ok());
    assert!(AgentsJson.sources(input).is_err() || review_alone(&AgentsJson, input).is_ok());
}

fn typed(input: &[u8]) -> Option<(FrameType, &[u8])> {
    input.split_first().map(|(low, payload)| (FrameType(0x0100 + u16::from(*low)), payload))
}

pub(crate) fn assert_text(shown: &str) {
    assert!(!shown.contains(char::is_control), "{shown:?}");
}
