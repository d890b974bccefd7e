use std::sync::Arc;

use npamp_bridge::MessageKind::{
    Error as ErrorFrame, Notify, Request as Ask, Response, StreamData,
};
use npamp_cc_doc::*;
use npamp_wire::Channel;

use crate::support::*;

#[test]
fn cc_doc_7_2_a_push_succeeds_only_once_it_is_stored() {
    for stored in [Ok(()), Err(Error::not_delivered("the disk is full"))] {
        let (mut producer, mut receiver, set) = (Peer::new(), Peer::new(), set("{}", &[b"proof"]));
        producer.end.push(exchange(1), ID, set.clone()).unwrap();
        assert!(!producer.end.is_idle());
        producer.send_to(&mut receiver);
        assert_eq!(receiver.received(), set);
        assert!(
            receiver.sent().is_empty() && producer.events().is_empty() && !receiver.end.is_idle()
        );

        receiver.end.settle(exchange(1), stored.clone());
        receiver.send_to(&mut producer);
        match stored {
            Ok(()) => {
                assert!(matches!(producer.events()[..], [Event::Finished(_, Ok(Received::Stored))]))
            }
            Err(error) => {
                assert_eq!((producer.failure().code(), receiver.failure()), (error.code(), error))
            }
        }
    }
}

#[test]
fn bridge_6_an_early_or_odd_acknowledgement_is_no_success() {
    for (kind, sent_all, code) in [(Response, false, 4), (StreamData, true, 1)] {
        let mut producer = Peer::new();
        producer.end.push(exchange(1), ID, set("{}", &[])).unwrap();
        (0..=sent_all as u8)
            .for_each(|_| drop(producer.end.poll_transmit(usize::MAX, producer.now)));
        producer.feed(message(kind, 1, PUSH, b""));
        assert_eq!((producer.failure().code().0, producer.sent_errors()), (code, vec![code]));
    }
}

struct Verdict(Result<(), String>);

impl Authorizer for Verdict {
    fn authorize(&self, _: &Request<'_>, _: Effect) -> Result<(), String> {
        self.0.clone()
    }
}

#[test]
fn bridge_7_no_authorizer_admits_an_unlabelled_push() {
    for label in [None, Some(Effect::ReadOnly), Some(Effect::Destructive)] {
        let mut receiver = Peer::with(|config| config.authorizer = Arc::new(Verdict(Ok(()))));
        let request = message(Ask, 1, PUSH, b"");
        receiver.feed(label.map_or(request.clone(), |effect| request.with_effect(effect)));
        assert_eq!(receiver.sent_errors(), [5]);
    }
}

#[test]
fn bridge_8_a_refused_notification_is_not_answered() {
    let (plain, signed) = (set("{ }", &[]), set("{ }", &[b"proof"]));
    let note = |set: &DocumentSet| part(Notify, 0, &binding(set, Part::Document), b"{ }");
    let refusals: [(fn(&mut Config), _, _); 4] = [
        (|config| config.routes = vec![route().serving()], &plain, ErrorCode::METHOD_UNSUPPORTED),
        (
            |config| config.authorizer = Arc::new(Verdict(Err("no".into()))),
            &plain,
            ErrorCode::SAFETY_POLICY,
        ),
        (|config| config.limits.set_size = 2, &plain, ErrorCode::SET_INCOMPLETE),
        (|_| {}, &signed, ErrorCode::SET_INCOMPLETE),
    ];
    for (adjust, set, code) in refusals {
        let mut receiver = Peer::with(adjust);
        receiver.feed(note(set));
        assert_eq!((receiver.failure().code(), receiver.sent().len()), (code, 0));
    }
    let mut receiver = Peer::with(|config| {
        (config.limits.set_size, config.routes) = (3, vec![route().receiving()])
    });
    receiver.feed(note(&plain));
    assert_eq!(receiver.received(), plain);
    receiver.end.settle(
        Exchange { channel: Channel::BRIDGE, correlation: Default::default() },
        Err(Error::not_delivered("full")),
    );
    assert_eq!((receiver.failure().code(), receiver.sent().len()), (ErrorCode::NOT_DELIVERED, 0));
}

#[test]
fn cc_doc_7_2_a_notification_is_one_frame_without_proofs() {
    let mut producer = Peer::new();
    let mut notify = |set| producer.end.notify(Channel::BRIDGE, ID, set).is_ok();
    assert!(!notify(set("{}", &[b"proof"])) && !notify(set(vec![0; 512_001], &[])));
    assert!(notify(set(vec![0; 512_000], &[])));
    assert_eq!(producer.sent().len(), 1);
}

#[test]
fn a_route_answers_only_what_it_was_given() {
    let refusals: [(fn(&mut Config), _, _); 3] = [
        (|config| config.routes = vec![route().serving()], PUSH, 3),
        (|config| config.routes = vec![route().receiving()], GET, 3),
        (|config| config.authorizer = Arc::new(Verdict(Err("no".into()))), PUSH, 5),
    ];
    for (adjust, method, code) in refusals {
        let mut peer = Peer::with(adjust);
        peer.feed(message(Ask, 1, method, b"").with_effect(Effect::IdempotentWrite));
        assert_eq!(peer.sent_errors(), [code]);
    }
}

#[test]
fn an_abandoned_push_is_reported_and_discarded() {
    let mut receiver = Peer::new();
    receiver.feed(message(Ask, 1, PUSH, b"").with_effect(Effect::IdempotentWrite));
    receiver.feed(message(ErrorFrame, 1, PUSH, b"\x15\x00"));
    assert!(matches!(receiver.events()[..], [Event::Reported(..)]) && receiver.end.is_idle());
}

#[test]
fn bridge_7_a_destructive_notification_and_a_critical_tlv_are_refused() {
    let mut receiver = Peer::new();
    receiver.feed(
        part(Notify, 0, &binding(&set("{}", &[]), Part::Document), b"{}")
            .with_effect(Effect::Destructive),
    );
    assert_eq!(receiver.failure().code(), ErrorCode::SAFETY_POLICY);
    receiver.feed(message(Ask, 1, PUSH, b"\x80\x01\0\0").with_effect(Effect::IdempotentWrite));
    assert_eq!(receiver.sent_errors(), [1]);
}
