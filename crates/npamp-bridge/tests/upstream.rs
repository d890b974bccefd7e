//! The Bridge cases of upstream's conformance corpus.

use npamp_bridge::{
    Correlation, Effect, Envelope, EnvelopeFault, Message, MessageKind, ProtocolId, Rejected,
    SafetyLabel,
};
use npamp_testkit::{corpus, hex, int, unhex};
use npamp_wire::{FrameType, Generation};
use serde_json::Value;

fn decode(frame_type: &Value, payload: &Value) -> Result<Message, Rejected> {
    Message::decode(FrameType(int(frame_type)), hex(payload).into(), Generation::V2)
}

fn message(frame_type: &Value, fields: &Value) -> Message {
    let kind = MessageKind::of(FrameType(int(frame_type))).unwrap();
    assert_eq!(kind as u8, int::<u8>(&fields["message_kind"]));
    let correlation = Correlation::new(&hex(&fields["corr"])).unwrap();
    let mut envelope = Envelope::new(
        ProtocolId(int(&fields["protocol_id"])),
        kind,
        correlation,
        fields["method"].as_str().unwrap(),
    );
    (envelope.flags, envelope.content_type.0) =
        (int(&fields["flags"]), int(&fields["content_type"]));
    let mut message = Message::new(envelope, hex(&fields["foreign"]).into());
    let effects = [
        Effect::ReadOnly,
        Effect::IdempotentWrite,
        Effect::NonIdempotentWrite,
        Effect::Destructive,
    ];
    message.safety = fields["safety"].as_object().map(|label| SafetyLabel {
        effect: effects[int::<usize>(&label["effect"])],
        scope: label["scope"].as_str().unwrap().into(),
    });
    message
}

#[npamp_testkit::needs_data]
#[test]
fn bridge_4_envelopes_decode() {
    use EnvelopeFault as F;
    let mut faults = [
        F::Absent,
        F::Truncated,
        F::Truncated,
        F::Kind,
        F::Correlation,
        F::Correlation,
        F::Correlation,
        F::Method,
        F::SafetyLabel,
        F::FrameType,
    ]
    .into_iter();
    for case in corpus("bridge.envelope.decode", 16) {
        let decoded = decode(&case["in"]["frameType"], &case["in"]["payload"]);
        if case["result"] == "valid" {
            assert_eq!(decoded, Ok(message(&case["in"]["frameType"], &case["expected"])));
            assert_eq!(case["expected"]["final"], decoded.unwrap().envelope.is_final());
        } else {
            assert_eq!(Some(decoded.unwrap_err().fault), faults.next());
        }
    }
}

#[npamp_testkit::needs_data]
#[test]
fn bridge_4_envelopes_encode() {
    for case in corpus("bridge.envelope.encode", 6) {
        let fields = &case["in"]["fields"];
        let encoded = message(&fields["frameType"], fields).encode(Generation::V2).unwrap();
        assert_eq!(
            (encoded.frame_type.0, encoded.to_payload()),
            (int(&fields["frameType"]), hex(&case["expected"]["payload"]).into())
        );
    }
}

#[npamp_testkit::needs_data]
#[test]
fn bridge_5_replies_correlate() {
    for case in corpus("bridge.correlate", 3) {
        let id = |role| {
            decode(&case["in"][format!("{role}FrameType")], &case["in"][format!("{role}Payload")])
                .unwrap()
                .envelope
                .correlation
        };
        assert_eq!(case["expected"]["match"], id("request") == id("reply"));
    }
}

#[test]
fn bridge_4_protocol_id_is_two_octets_on_generation_3() {
    let notify = |id| {
        Message::new(
            Envelope::new(ProtocolId(id), MessageKind::Notify, Correlation::default(), "m"),
            "x".into(),
        )
    };
    assert_eq!(
        notify(0x41).encode(Generation::V2).unwrap().to_payload(),
        unhex("0010 0007 41 03 01 00 00 01 6d 78")
    );
    assert_eq!(
        notify(0x41).encode(Generation::V3).unwrap().to_payload(),
        unhex("0010 0008 0041 03 01 00 00 01 6d 78")
    );
    assert_eq!(notify(0x0141).encode(Generation::V2).unwrap_err(), EnvelopeFault::ProtocolId);
    let zero = notify(0).encode(Generation::V3).unwrap();
    assert_eq!(
        Message::decode(zero.frame_type, zero.to_payload(), Generation::V3).unwrap_err().fault,
        EnvelopeFault::ProtocolId
    );
}
