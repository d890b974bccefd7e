use std::sync::Arc;

use npamp_bridge::MessageKind::{Error as ErrorFrame, Notify, Request as Ask, Response};
use npamp_bridge::{EnvelopeFault, Message, MessageKind, Report, SafetyLabel};
use npamp_cc_doc::*;
use npamp_crypto::{KeyAlg, ProofAlg};
use npamp_map_agents_json::AgentsJson;
use npamp_wire::Channel;

use crate::support::*;

#[test]
fn bridge_5_both_ends_pull_at_once() {
    let (mut left, mut right) = (Peer::new(), Peer::new());
    left.pull(1);
    right.pull(2);
    left.send_to(&mut right);
    right.send_to(&mut left);
    let (ours, theirs) = (set("left", &[b"p"]), set("right", &[]));
    assert_eq!((left.serve(&ours), right.serve(&theirs)), (1, 1));
    assert!(left.end.wants_transmit() && !left.end.is_idle());
    left.send_to(&mut right);
    right.send_to(&mut left);
    assert_eq!((left.received(), right.received()), (theirs, ours));
    assert!(left.end.is_idle() && !left.end.wants_transmit());
}

#[test]
fn bridge_5_a_live_id_cannot_be_reused_and_an_unknown_one_is_dropped() {
    let mut peer = Peer::new().pulling(1);
    let in_use = Error::from(EnvelopeFault::CorrelationInUse);
    let selector = Selector::new(None, Role::Main);
    assert_eq!(peer.end.pull(exchange(1), ID, &selector, Effect::ReadOnly), Err(in_use.clone()));
    let empty = Exchange { channel: Channel::BRIDGE, correlation: Default::default() };
    assert_eq!(
        peer.end.pull(empty, ID, &selector, Effect::ReadOnly),
        Err(EnvelopeFault::Correlation.into())
    );

    peer.feed(message(Ask, 2, GET, b""));
    assert_eq!(peer.events().len(), 1);
    // The frames of a push could not be told from the reply to our own request.
    for (n, method) in [(1, PUSH), (2, PUSH), (2, GET)] {
        peer.feed(message(Ask, n, method, b"").with_effect(Effect::IdempotentWrite));
        assert_eq!((peer.failure(), peer.sent_errors()), (in_use.clone(), vec![1]));
    }
    let set = set("{}", &[]);
    peer.feed(part(Response, 9, &binding(&set, Part::Document), b"{}"));
    peer.feed(message(ErrorFrame, 9, GET, b"\x04\x00"));
    assert!(peer.events().is_empty() && peer.sent().is_empty());
    peer.feed(part(Response, 1, &binding(&set, Part::Document), b"{}"));
    assert_eq!(peer.received(), set);
}

#[test]
fn bridge_6_each_code_and_a_foreign_error_reach_the_caller_unanswered() {
    let coded = [1, 2, 3, 4, 5, 16, 17, 18, 19, 21]
        .map(|code| Report::Transport(ErrorCode(code), "why".into()));
    for report in coded.into_iter().chain([Report::Foreign(r#"{"code": -32601}"#.into())]) {
        let mut peer = Peer::new().pulling(1);
        peer.feed(message(ErrorFrame, 1, GET, &report.encode()));
        let error = peer.failure();
        assert_eq!(
            (error.code(), error, peer.sent().len()),
            (report.code(), Error::Remote(report), 0)
        );
    }
}

#[test]
fn bridge_4_a_malformed_frame_is_rejected_unless_it_is_an_error_or_a_notification() {
    let contradicting = |peer: &mut Peer, kind: MessageKind, n| {
        let other = if kind == Response { ErrorFrame } else { Response };
        let payload = message(other, n, GET, b"").encode(V3).unwrap().to_payload();
        peer.end.handle_frame(Channel::BRIDGE, kind.frame_type(), payload, peer.now);
    };
    for (kind, answered, ends_the_pull) in [
        (Ask, true, false),
        (Response, true, true),
        (ErrorFrame, false, true),
        (Notify, false, false),
    ] {
        let mut peer = Peer::new().pulling(1);
        contradicting(&mut peer, kind, 1);
        assert_eq!(peer.failure().code(), ErrorCode::ENVELOPE_MALFORMED);
        assert_eq!(
            (peer.sent_errors(), peer.end.is_idle()),
            (vec![1; answered.into()], ends_the_pull),
            "{kind}"
        );
    }
    let mut peer = Peer::new();
    peer.end.handle_frame(Channel::BRIDGE, Response.frame_type(), "{}".into(), peer.now);
    assert_eq!(peer.failure(), EnvelopeFault::Absent.into());
    assert!(peer.end.poll_transmit(usize::MAX, peer.now).unwrap().1.body.starts_with(&[1]));
}

#[test]
fn map_2_a_reply_under_another_protocol_is_not_taken() {
    let mut peer = Peer::new().pulling(1);
    let mut reply = part(Response, 1, &binding(&set("{}", &[]), Part::Document), b"{}");
    reply.envelope.protocol_id = ProtocolId(0x43);
    peer.feed(reply);
    assert_eq!(peer.failure(), EnvelopeFault::ProtocolId.into());
}

#[test]
fn cc_doc_8_a_producer_hears_of_an_unsupported_proof_once() {
    let unknown = [7, 3, 7]
        .into_iter()
        .zip(["a", "b", "c"])
        .map(|(alg, octets)| Proof::new(ProofAlg(alg), octets));
    let set = Arc::new(DocumentSet::clone(&set("{}", &[b"known"])).with_proofs(unknown).unwrap());
    let (mut consumer, mut producer) = (Peer::new(), Peer::new());
    for n in [1, 2] {
        consumer.pull(n);
    }
    consumer.send_to(&mut producer);
    producer.serve(&set);
    producer.send_to(&mut consumer);
    let reports = consumer.sent();
    producer.feed(message(ErrorFrame, 9, GET, b"\x14\x00"));
    reports.iter().chain(&reports).for_each(|report| producer.feed(report.clone()));
    let heard = |event: &Event| matches!(event, Event::Reported(_, report) if report.to_string() == "no verifier for proof_alg 0x0003, 0x0007");
    assert_eq!(producer.events().iter().map(heard).collect::<Vec<_>>(), [true, true]);
    assert!(producer.sent().is_empty());

    let mut waiting = Peer::new().pulling(1);
    waiting.feed(reports[0].clone());
    assert!(matches!(waiting.events()[..], [Event::Reported(..)]) && !waiting.end.is_idle());
}

#[test]
fn cc_doc_4_a_producer_refuses_with_digest_unstable() {
    let mut producer = Peer::new();
    producer.feed(message(Ask, 1, GET, b""));
    producer.events();
    producer.end.serve(exchange(1), Err(Error::DigestUnstable("it changed".into())));
    assert_eq!(producer.sent_errors(), [18]);
    producer.end.serve(exchange(1), Ok(set("{}", &[])));
    assert!(producer.end.is_idle());
}

#[test]
fn a_cancelled_pull_stops_the_producer() {
    let (mut consumer, mut producer) =
        (Peer::new(), Peer::with(|config| config.limits.open_sets = 1));
    (1..=4).for_each(|n| consumer.pull(n));
    let again = consumer.end.push(exchange(4), ID, set("{}", &[]));
    assert_eq!(again, Err(EnvelopeFault::CorrelationInUse.into()));
    consumer.end.cancel(exchange(4));
    assert_eq!(consumer.failure(), Incomplete::Cancelled.into());
    consumer.send_to(&mut producer);
    let set = set("{}", &[]);
    assert_eq!(producer.serve(&set), 1);
    producer.end.serve(exchange(1), Ok(set.clone()));
    producer.end.serve(exchange(2), Ok(set.clone()));
    consumer.end.cancel(exchange(2));
    consumer.send_to(&mut producer);
    assert_eq!((consumer.failure(), producer.end.backlog()), (Incomplete::Cancelled.into(), 1));
    assert_eq!(producer.sent().len(), 1);
    assert!(
        matches!(&producer.events()[..], [Event::Reported(..), Event::Requested(next, ..)] if *next == exchange(3))
    );

    producer.end.serve(exchange(3), Ok(set));
    consumer.end.cancel(exchange(3));
    consumer.send_to(&mut producer);
    assert!(producer.end.is_idle());
}

/// Retrieval changes state, and is allowed to one peer, who must say so.
struct Minting(npamp_crypto::PeerHandle);

impl Authorizer for Minting {
    fn is_mutating(&self, _: &Request<'_>) -> bool {
        true
    }

    fn authorize(&self, request: &Request<'_>, effect: Effect) -> Result<(), String> {
        let scope = request.label.map_or("", |label| &label.scope);
        if request.peer == self.0 {
            ().authorize(request, effect)
        } else {
            Err(format!("{effect} {scope}"))
        }
    }
}

#[test]
fn cc_doc_9_an_unlabelled_mutating_pull_counts_as_destructive() {
    let ask = |allowed, effect: Option<Effect>| {
        let mut peer = Peer::with(|config| {
            config.authorizer = Arc::new(Minting(key(allowed).public_key().handle()))
        });
        let mut request = message(Ask, 1, GET, b"");
        request.safety = effect.map(|effect| SafetyLabel { effect, scope: "keys".into() });
        peer.feed(request);
        match peer.events().remove(0) {
            Event::Refused(_, error) if peer.sent_errors() == [5] => Err(error.to_string()),
            event => Ok(matches!(event, Event::Requested(..))),
        }
    };
    assert_eq!(ask(KeyAlg::Ed25519, Some(Effect::NonIdempotentWrite)), Ok(true));
    for label in [None, Some(Effect::ReadOnly), Some(Effect::Destructive)] {
        assert!(ask(KeyAlg::Ed25519, label).unwrap_err().contains("destructive"));
    }
    assert_eq!(ask(KeyAlg::MlDsa87, None).unwrap_err(), "destructive ");
    assert_eq!(
        ask(KeyAlg::MlDsa87, Some(Effect::IdempotentWrite)).unwrap_err(),
        "idempotent_write keys"
    );
}

#[test]
fn map_4_a_requests_body_names_an_entry_and_a_source() {
    let select = |method, body: &[u8]| {
        let mut peer = Peer::new();
        peer.feed(message(Ask, 1, method, body));
        match peer.events().remove(0) {
            Event::Requested(_, _, selector) => Ok((selector.entry, selector.role)),
            _ => Err(peer.sent_errors()),
        }
    };
    const SOURCE: &str = "agents-json/source/get";
    assert_eq!(select(GET, b""), Ok((None, Some(Role::Main))));
    assert_eq!(
        select(GET, b"\x70\x00\x00\x00{\"name\":\"a\"}"),
        Ok((Some("a".into()), Some(Role::Main)))
    );
    assert_eq!(select(SOURCE, b""), Ok((None, None)));
    assert_eq!(
        select(SOURCE, br#"{"name":"a","id":"../x"}"#),
        Ok((Some("a".into()), Some(Role::Source("../x".into()))))
    );
    assert_eq!(select(SOURCE, b"mail"), Err(vec![4]));
    assert!(select(GET, format!("{:1024}", "{}").as_bytes()).is_ok());
    assert_eq!(select(GET, format!("{:1025}", "{}").as_bytes()), Err(vec![4]));
}

#[test]
fn map_2_class_opaque_carries_the_document_alone() {
    let opaque = || {
        Peer::with(|config| {
            (config.routes, config.chunk_len) = (
                vec![
                    Route::opaque(Arc::new(AgentsJson), ProtocolId(0x41))
                        .unwrap()
                        .serving()
                        .receiving(),
                ],
                3,
            )
        })
    };
    let (mut consumer, mut producer) = (opaque(), opaque());
    consumer.pull(1);
    consumer.send_to(&mut producer);
    producer.serve(&set("{\"a\":1}", &[b"proof"]));
    let frames = producer.sent();
    assert_eq!(
        frames.iter().map(|frame: &Message| &frame.body[..]).collect::<Vec<_>>(),
        [&b"{\"a"[..], b"\":1", b"}"]
    );
    frames.iter().for_each(|frame| consumer.feed(frame.clone()));
    assert!(
        matches!(&consumer.events()[..], [Event::Finished(_, Ok(Received::Opaque(payload)))] if payload.octets == "{\"a\":1}")
    );

    assert_eq!(
        consumer.end.push(exchange(2), ID, set("{}", &[])).unwrap_err().code(),
        ErrorCode::METHOD_UNSUPPORTED
    );
    producer.feed(message(Ask, 2, PUSH, b"").with_effect(Effect::IdempotentWrite));
    assert_eq!(producer.sent_errors(), [3]);

    let routes = vec![Route::opaque(Arc::new(AgentsJson), ProtocolId(0x41)).unwrap()];
    let mut small =
        Peer::with(|config| (config.routes, config.limits.set_size) = (routes, 6)).pulling(1);
    frames.into_iter().for_each(|frame| small.feed(frame));
    assert_eq!(small.failure(), Incomplete::SetSize(6).into());
}

#[test]
fn hello_5_only_the_selected_protocols_are_carried() {
    for (selected, errors) in [(ID, vec![]), (ProtocolId(1), vec![2])] {
        let mut peer = Peer::new();
        peer.end.select_protocols(vec![selected]);
        peer.feed(message(Ask, 1, GET, b""));
        assert_eq!(peer.sent_errors(), errors);
    }
}
