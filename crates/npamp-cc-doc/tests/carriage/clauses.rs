//! Conformance clauses, each shown at an endpoint from the octets in to the octets out.

use std::sync::Arc;

use npamp_bridge::MessageKind::{
    Error as ErrorFrame, Notify, Request as Ask, Response, StreamData, StreamEnd,
};
use npamp_bridge::{ContentType, Message, MessageKind, Report};
use npamp_cc_doc::*;
use npamp_crypto::{Digest, ProofAlg};
use npamp_testkit::unhex;
use npamp_wire::{Channel, Generation};

use crate::support::*;

const PROOF: Part = Part::Proof(0, ProofAlg::ED25519);

fn push_request() -> Message {
    message(Ask, 1, PUSH, b"").with_effect(Effect::IdempotentWrite)
}

/// One end that waits for a pulled set, and one that waits for a pushed one.
fn consumers() -> [Peer; 2] {
    let mut receiver = Peer::new();
    receiver.feed(push_request());
    [Peer::new().pulling(1), receiver]
}

/// Every frame that carries a part of `set`: as a reply, as a push, and as a notification.
fn emitted(set: &Arc<DocumentSet>, chunk_len: usize) -> [Vec<Message>; 3] {
    let mut producer = Peer::with(|config| config.chunk_len = chunk_len);
    producer.feed(message(Ask, 1, GET, b""));
    producer.serve(set);
    let reply = producer.sent();
    producer.end.push(exchange(2), ID, set.clone()).unwrap();
    let push = producer.sent().split_off(1);
    if set.proofs().is_empty() {
        producer.end.notify(Channel::BRIDGE, ID, set.clone()).unwrap();
    }
    [reply, push, producer.sent()]
}

#[test]
fn cc_doc_6_1_every_emitted_part_has_the_binding_that_the_text_lays_out() {
    let digest = Digest::sha256(b"{ }").hex();
    let doc_id = "0b 6167656e74732e6a736f6e";
    let json = "10 6170706c69636174696f6e2f6a736f6e";
    let document = |count: u8, chunk: &str| {
        let tlv = format!("1d0c 0045 01 {doc_id} {json} 0012 20 {digest} {count:02x} 00 0000");
        [unhex(&tlv), chunk.into()].concat()
    };
    let proof = |index: u8, chunk: &str| {
        let tlv = format!("1d0c 0035 02 {doc_id} 00 0012 20 {digest} 02 {index:02x} 0807");
        [unhex(&tlv), chunk.into()].concat()
    };
    let bodies = |set, chunk_len| {
        emitted(set, chunk_len)
            .map(|frames| frames.iter().map(|frame| frame.body.to_vec()).collect::<Vec<_>>())
    };

    let (plain, signed) = (set("{ }", &[]), set("{ }", &[b"abc", b""]));
    assert_eq!(bodies(&plain, 9), [(); 3].map(|()| vec![document(0, "{ }")]));
    let whole = vec![proof(0, "abc"), proof(1, ""), document(2, "{ }")];
    assert_eq!(bodies(&signed, 9), [whole.clone(), whole, vec![]]);
    let chunks =
        vec![proof(0, "ab"), proof(0, "c"), proof(1, ""), document(2, "{ "), document(2, "}")];
    assert_eq!(bodies(&signed, 2), [chunks.clone(), chunks, vec![]]);
}

#[test]
fn cc_doc_6_1_an_absent_truncated_or_inconsistent_binding_is_binding_malformed() {
    let set = set("{}", &[b"proof"]);
    for which in [Part::Document, PROOF] {
        let good = binding(&set, which);
        let value = good.encode().unwrap();
        let tlv =
            |declared: usize, value: &[u8]| [&[0x1D, 0x0C, 0, declared as u8], value].concat();
        let edited = |edit: fn(&mut Binding)| {
            let mut binding = good.clone();
            edit(&mut binding);
            part(Response, 1, &binding, b"").body.to_vec()
        };
        let mut bodies = vec![Vec::new(), b"{}".to_vec()];
        for len in 0..value.len() {
            bodies.extend([tlv(len, &value[..len]), tlv(value.len(), &value[..len])]);
        }
        bodies.push(edited(|binding| binding.digest.truncate(31)));
        bodies.push(edited(|binding| binding.part = Part::Proof(1, ProofAlg::ED25519)));

        for body in &bodies {
            for (kind, is_first) in [(Response, true), (StreamData, true), (StreamEnd, false)] {
                for mut consumer in consumers() {
                    if !is_first {
                        consumer.feed(part(StreamData, 1, &good, b"{"));
                    }
                    consumer.feed(message(kind, 1, GET, body));
                    assert_eq!(consumer.failure().code(), ErrorCode::BINDING_MALFORMED);
                    assert_eq!(consumer.sent_errors(), [16], "{kind} {body:02x?}");
                    assert!(consumer.end.is_idle());
                }
            }
        }
    }
}

#[test]
fn cc_doc_6_3_a_proof_of_another_digest_is_reported_as_proof_unbound() {
    let set = set("{}", &[b"proof"]);
    let mut stray = binding(&set, PROOF);
    stray.digest = vec![0; 32].into();
    for mut consumer in consumers() {
        consumer.feed(part(Response, 1, &binding(&set, Part::Document), b"{}"));
        consumer.feed(part(Response, 1, &stray, b"proof"));
        let error = consumer.failure();
        assert_eq!(error.unbound_proofs(), [0]);
        assert!(error.to_string().ends_with("ProofUnbound: proofs [0]"), "{error}");
        let sent = Report::decode(consumer.sent().remove(0).body);
        assert_eq!(sent, Report::Transport(ErrorCode::BINDING_MALFORMED, error.to_string()));
    }
}

#[test]
fn cc_doc_9_nothing_of_a_push_is_taken_without_a_label_that_admits_the_write() {
    let set = set("{}", &[]);
    for (label, is_taken) in [
        ("", false),
        ("0013 0002 0000", false),
        ("0013 0002 0300", false),
        ("0013 0002 0100", true),
        ("0013 0002 0200", true),
    ] {
        for unknown in ["", "7000 0001 ff"] {
            let mut receiver = Peer::new();
            receiver.feed(message(Ask, 1, PUSH, &unhex(&format!("{unknown} {label}"))));
            receiver.feed(part(StreamEnd, 1, &binding(&set, Part::Document), b"{}"));
            if is_taken {
                assert_eq!(receiver.received(), set, "{unknown} {label}");
            } else {
                assert_eq!(receiver.failure().code(), ErrorCode::SAFETY_POLICY);
                assert_eq!(receiver.sent_errors(), [5]);
            }
        }
    }
}

#[test]
fn bridge_7_an_unknown_tlv_hides_no_label() {
    let set = set("{}", &[]);
    let behind = |tlvs: &str, mut message: Message| {
        message.body = [&unhex(tlvs), &message.body[..]].concat().into();
        let mut receiver = Peer::new();
        receiver.feed(message);
        receiver.failure().code()
    };
    let note = || part(Notify, 0, &binding(&set, Part::Document), b"{}");
    assert_eq!(behind("7000 0000 0013 0002 0300", note()), ErrorCode::SAFETY_POLICY);
    for (tlvs, message) in [
        ("7000 0000 0013 0002 0900", note()),
        ("7000 0000 0013 0009 0100", message(Ask, 1, PUSH, b"")),
        ("0013 0002 0300", push_request()),
        ("7000 0000 0013 0002 0300", push_request()),
    ] {
        assert_eq!(behind(tlvs, message), ErrorCode::ENVELOPE_MALFORMED, "{tlvs}");
    }

    let content = crate::support::set(unhex("0013 0002 0300"), &[]);
    let mut receiver = Peer::new();
    receiver.feed(part(Notify, 0, &binding(&content, Part::Document), content.octets()));
    assert_eq!(receiver.received(), content);
}

#[test]
fn map_2_every_frame_has_the_agreed_id_and_the_json_content_type() {
    let mut requester = Peer::new();
    requester.pull(1);
    requester.end.push(exchange(2), ID, set("{}", &[])).unwrap();
    requester.feed(message(Ask, 3, "other", b""));
    let mut frames = requester.sent();
    for set in [set("{ }", &[]), set("{ }", &[b"abc"])] {
        frames.extend(emitted(&set, 2).concat());
        frames.extend(emitted(&set, 9).concat());
    }
    for kind in [Ask, Response, Notify, ErrorFrame, StreamData, StreamEnd] {
        assert!(frames.iter().any(|frame| frame.envelope.kind == kind), "{kind}");
    }
    for Message { envelope, .. } in frames {
        assert_eq!((envelope.protocol_id, envelope.content_type.0), (ID, 0x01));
    }
}

#[test]
fn map_2_a_request_or_document_of_another_content_type_is_refused() {
    let (plain, signed) = (set("{}", &[]), set("{}", &[b"proof"]));
    for content_type in [ContentType::CBOR, ContentType::GRPC] {
        let typed = |mut message: Message| {
            message.envelope.content_type = content_type;
            message
        };
        let document = |kind| typed(part(kind, 1, &binding(&plain, Part::Document), b"{}"));
        let [puller, receiver] = consumers();
        for (mut peer, frame, errors) in [
            (Peer::new(), typed(push_request()), vec![1]),
            (Peer::new(), typed(message(Ask, 1, GET, b"")), vec![1]),
            (Peer::new(), document(Notify), vec![]),
            (puller, document(Response), vec![1]),
            (receiver, document(StreamEnd), vec![1]),
        ] {
            peer.feed(frame);
            assert_eq!(peer.failure().code(), ErrorCode::ENVELOPE_MALFORMED);
            assert_eq!(peer.sent_errors(), errors);
        }

        // A proof is no JSON, and may well be CBOR.
        let mut consumer = Peer::new().pulling(1);
        consumer.feed(typed(part(Response, 1, &binding(&signed, PROOF), b"proof")));
        consumer.feed(part(Response, 1, &binding(&signed, Part::Document), b"{}"));
        assert_eq!(consumer.received(), signed);
    }
}

/// A mapping with an assigned id.
struct Assigned(u16);

impl Mapping for Assigned {
    fn name(&self) -> &'static str {
        "other"
    }

    fn file_name(&self) -> &'static str {
        "other.json"
    }

    fn assigned_protocol_id(&self) -> Option<ProtocolId> {
        Some(ProtocolId(self.0))
    }
}

fn assigned(id: u16) -> Route {
    let agreement = Agreement { binding_tag: tag(), protocol_id: ProtocolId(id) };
    Route::new(Arc::new(Assigned(id)), agreement).unwrap().serving()
}

#[test]
fn map_2_only_the_protocol_id_selects_the_protocol() {
    let ask = |id, method| {
        let mut peer = Peer::with(|config| config.routes.push(assigned(5)));
        let mut request = message(Ask, 1, method, b"");
        request.envelope.protocol_id = ProtocolId(id);
        peer.feed(request);
        match peer.events().remove(0) {
            Event::Requested(_, id, _) => Ok(id.0),
            _ => Err(peer.sent_errors()),
        }
    };
    assert_eq!([ask(0x42, GET), ask(5, "other/get")], [Ok(0x42), Ok(5)]);
    assert_eq!([ask(5, GET), ask(0x42, "other/get")], [Err(vec![3]), Err(vec![3])]);
    assert_eq!([ask(0x44, GET), ask(0x142, GET)], [Err(vec![2]), Err(vec![2])]);
}

#[test]
fn bridge_4_a_protocol_id_of_two_octets_is_an_error_on_the_second_generation() {
    let wide = ProtocolId(0x100);
    for routes in [vec![assigned(wide.0)], vec![assigned(wide.0), route()]] {
        let mut peer = Peer::on(Generation::V2, |config| config.routes = routes);
        peer.end.handle_frame(Channel::BRIDGE, Ask.frame_type(), "junk".into(), peer.now);
        let (_, rejection) = peer.end.poll_transmit(usize::MAX, peer.now).unwrap();
        assert_eq!(Report::decode(rejection.body).code(), ErrorCode::ENVELOPE_MALFORMED);

        let main = Selector::new(None, Role::Main);
        for outcome in [
            peer.end.pull(exchange(1), wide, &main, Effect::ReadOnly),
            peer.end.push(exchange(1), wide, set("{}", &[])),
            peer.end.notify(Channel::BRIDGE, wide, set("{}", &[])),
        ] {
            assert!(outcome.unwrap_err().to_string().contains("too wide"));
        }
        assert!(peer.end.is_idle());
    }
}

#[test]
fn map_8_the_foreign_message_is_the_document_alone() {
    let document = "\u{feff}{\"agentsJson\": \"0.1.0\"}\r\n";
    for frames in emitted(&set(document, &[]), 7) {
        let mut content = Vec::new();
        for mut frame in frames {
            assert_eq!(Binding::take(&mut frame.body, tag()).unwrap().doc_id, "agents.json");
            assert!([GET, PUSH].contains(&&frame.envelope.method[..]));
            content.extend(frame.body);
        }
        assert_eq!(content, document.as_bytes());
    }

    let mut consumer = Peer::new();
    consumer.pull(1);
    let request = consumer.sent().remove(0);
    assert_eq!((&request.envelope.method[..], request.body.len()), (GET, 0));
}

#[test]
fn map_8_no_http_path_or_framing_has_a_meaning() {
    for (method, body, code) in [
        ("/.well-known/agents.json", "", 3),
        ("GET /.well-known/agents.json", "", 3),
        (GET, "GET /.well-known/agents.json HTTP/1.1\r\n\r\n", 4),
    ] {
        let mut producer = Peer::new();
        producer.feed(message(Ask, 1, method, body.as_bytes()));
        assert_eq!(producer.sent_errors(), [code]);
    }

    let mut part_of = binding(&set("{}", &[]), Part::Document);
    part_of.doc_id = "urn:example:7".into();
    let mut consumer = Peer::new().pulling(1).pulling(2);
    consumer.feed(part(Response, 1, &part_of, b"{}"));
    assert_eq!(consumer.received().octets(), "{}");
    consumer.feed(part(Response, 2, &part_of, b"HTTP/1.1 200 OK\r\n\r\n{}"));
    assert_eq!(consumer.failure().code(), ErrorCode::DIGEST_MISMATCH);
}

#[test]
fn bridge_6_a_foreign_error_is_passed_on_octet_for_octet() {
    let object = format!("{{ \"code\": -32007, \"data\": \"{}\" }}\r\n", "é".repeat(300));
    let foreign = Error::Remote(Report::Foreign(object.into()));
    let (mut requester, mut responder) = (Peer::new(), Peer::new());

    requester.pull(1);
    requester.send_to(&mut responder);
    responder.events();
    responder.end.serve(exchange(1), Err(foreign.clone()));
    responder.send_to(&mut requester);
    assert_eq!(requester.failure(), foreign);

    requester.end.push(exchange(2), ID, set("{}", &[])).unwrap();
    requester.send_to(&mut responder);
    responder.end.settle(exchange(2), Err(foreign.clone()));
    responder.send_to(&mut requester);
    assert_eq!(requester.failure(), foreign);
}

#[test]
fn bridge_6_a_foreign_error_that_no_window_would_fit_is_not_delivered() {
    let object = vec![b' '; Emitter::MAX_NOTIFY_LEN + 1];
    let mut responder = Peer::new();
    responder.feed(message(Ask, 1, GET, b""));
    responder.events();
    responder.end.serve(exchange(1), Err(Error::Remote(Report::Foreign(object.into()))));
    let report = Report::decode(responder.sent().remove(0).body);
    assert!(matches!(report, Report::Transport(ErrorCode::NOT_DELIVERED, _)));
}

#[test]
fn bridge_6_an_unanswered_push_is_no_success() {
    let endings: [fn(&mut Peer); 2] = [|peer| peer.wait(30), |peer| peer.end.handle_loss("cut")];
    for end in endings {
        let mut producer = Peer::new();
        producer.end.push(exchange(1), ID, set("{}", &[])).unwrap();
        producer.sent();
        assert!(producer.events().is_empty());
        end(&mut producer);
        assert_eq!(producer.failure().code(), ErrorCode::SET_INCOMPLETE);
    }
}

#[test]
fn bridge_5_each_direction_has_its_own_ids() {
    let chunked = || Peer::with(|config| config.chunk_len = 2);
    let (ours, theirs) = (set("left", &[b"p"]), set("right", &[]));
    let (mut left, mut right) = (chunked(), chunked());
    left.pull(1);
    right.pull(1);
    left.send_to(&mut right);
    right.send_to(&mut left);
    assert_eq!((left.serve(&ours), right.serve(&theirs)), (1, 1));
    left.send_to(&mut right);
    right.send_to(&mut left);
    assert_eq!((left.received(), right.received()), (theirs, ours));
    assert!(left.end.is_idle() && right.end.is_idle());
}

#[test]
fn bridge_5_the_end_of_our_request_leaves_the_peers_of_that_id_alone() {
    let endings: [fn(&mut Peer); 2] = [
        |peer| peer.feed(message(ErrorFrame, 1, GET, b"\x04\x00")),
        |peer| peer.end.cancel(exchange(1)),
    ];
    for end in endings {
        let mut peer = Peer::new().pulling(1);
        peer.feed(message(Ask, 1, GET, b""));
        assert_eq!(peer.serve(&set("{}", &[])), 1);
        end(&mut peer);
        assert!(matches!(peer.events()[..], [Event::Finished(_, Err(_))]));
        let kinds: Vec<MessageKind> = peer.sent().iter().map(|frame| frame.envelope.kind).collect();
        assert_eq!(kinds, [Response]);
    }
}
