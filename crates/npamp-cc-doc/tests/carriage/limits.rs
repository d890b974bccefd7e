use std::time::Duration;

use npamp_bridge::MessageKind;
use npamp_bridge::MessageKind::{Request as Ask, StreamData, StreamEnd};
use npamp_cc_doc::*;
use npamp_crypto::ProofAlg;

use crate::support::*;

#[test]
fn by_default_a_set_may_have_128_mib_and_an_association_twice_that() {
    let proof = binding(&set("{}", &[b"proof"]), Part::Proof(0, ProofAlg::ED25519));
    let mut peer = Peer::new().pulling(1).pulling(2).pulling(3);
    let mebibyte = vec![0; 1 << 20];
    for n in [1, 2] {
        (0..128).for_each(|_| peer.feed(part(StreamData, n, &proof, &mebibyte)));
    }
    assert!(peer.events().is_empty());
    peer.feed(part(StreamData, 3, &proof, b"1"));
    assert_eq!(peer.failure(), Incomplete::AssociationSize(256 << 20).into());
    peer.feed(part(StreamData, 1, &proof, b"1"));
    assert_eq!(peer.failure(), Incomplete::SetSize(128 << 20).into());
}

#[test]
fn by_default_16_pulls_are_open_and_a_frame_carries_64_kib() {
    let mut consumer = Peer::new();
    (1..=17).for_each(|n| consumer.pull(n));
    assert_eq!(consumer.sent().len(), 16);

    for (len, frames) in [(65_536, 1), (65_537, 2)] {
        let mut producer = Peer::new();
        producer.feed(message(Ask, 1, GET, b""));
        producer.serve(&set(vec![0; len], &[]));
        assert_eq!(producer.sent().len(), frames);
    }
}

#[test]
fn a_sets_size_counts_its_proofs_and_is_exact() {
    let set = set("12345", &[b"678"]);
    assert_eq!(set.size(), 8);
    for limit in [7, 8] {
        let mut peer = Peer::with(|config| config.limits.set_size = limit).pulling(1);
        peer.feed(part(StreamData, 1, &binding(&set, Part::Proof(0, ProofAlg::ED25519)), b"678"));
        peer.feed(part(StreamEnd, 1, &binding(&set, Part::Document), b"12345"));
        match limit {
            8 => assert_eq!(peer.received(), set),
            _ => assert_eq!(
                (peer.failure(), peer.sent_errors()),
                (Incomplete::SetSize(7).into(), vec![21])
            ),
        }
    }
}

#[test]
fn an_associations_size_fails_only_the_set_that_passes_it() {
    let set = set("12345", &[]);
    let chunk = |kind, n, octets: &[u8]| part(kind, n, &binding(&set, Part::Document), octets);
    let mut peer = Peer::with(|config| config.limits.association_size = 6).pulling(1).pulling(2);
    peer.feed(chunk(StreamData, 1, b"123"));
    peer.feed(chunk(StreamData, 2, b"123"));
    assert!(peer.events().is_empty());
    peer.feed(chunk(StreamData, 2, b"4"));
    assert_eq!(peer.failure(), Incomplete::AssociationSize(6).into());
    peer.feed(chunk(StreamEnd, 1, b"45"));
    assert_eq!(peer.received(), set);
}

#[test]
fn cc_doc_7_5_a_stall_a_trickle_and_empty_chunks_run_out_of_time() {
    let set = set("{}", &[]);
    let stalled = Incomplete::Stalled(Duration::from_secs(30));
    for (chunk, seconds, bound) in [
        (None, 30, stalled.clone()),
        (Some(""), 30, stalled),
        (Some(" "), 600, Incomplete::TimedOut(Duration::from_secs(600))),
    ] {
        let mut peer = Peer::new().pulling(1);
        assert_eq!(peer.end.poll_timeout(), Some(peer.now + Duration::from_secs(30)));
        for _ in 0..seconds {
            assert!(peer.events().is_empty());
            chunk.inspect(|chunk| {
                peer.feed(part(StreamData, 1, &binding(&set, Part::Document), chunk.as_bytes()))
            });
            peer.wait(1);
        }
        assert_eq!(
            (peer.failure(), peer.sent_errors(), peer.end.poll_timeout()),
            (bound.into(), vec![21], None)
        );
    }
}

#[test]
fn a_pull_that_waits_for_its_turn_is_not_stalled() {
    let set = set("{}", &[]);
    let mut peer = Peer::new().pulling(1).pulling(2);
    for _ in 0..5 {
        peer.wait(20);
        peer.feed(part(StreamData, 1, &binding(&set, Part::Document), b" "));
    }
    assert!(peer.events().is_empty());
    peer.wait(30);
    assert_eq!(peer.events().len(), 2);
}

#[test]
fn a_push_that_advances_is_not_stalled() {
    let mut peer = Peer::with(|config| config.chunk_len = 1);
    peer.end.push(exchange(1), ID, set("123", &[])).unwrap();
    while peer.end.poll_transmit(usize::MAX, peer.now).is_some() {
        peer.wait(29);
        assert!(peer.events().is_empty());
    }
    peer.wait(1);
    assert_eq!(peer.failure().code(), ErrorCode::SET_INCOMPLETE);
}

#[test]
fn pulls_past_the_open_set_limit_wait_and_pushes_are_refused() {
    let limited = || Peer::with(|config| config.limits.open_sets = 2);
    let mut peer = limited();
    (1..=3).for_each(|n| peer.pull(n));
    assert_eq!(peer.sent().len(), 2);

    (11..=13)
        .for_each(|n| peer.feed(message(Ask, n, PUSH, b"").with_effect(Effect::IdempotentWrite)));
    assert_eq!(peer.failure(), Incomplete::OpenSets(2).into());
    (21..=25).for_each(|n| peer.feed(message(Ask, n, GET, b"")));
    assert_eq!(peer.end.backlog(), 6);
    assert_eq!(peer.sent_errors(), [21]);
    for admitted in [2, 2, 1] {
        assert_eq!((peer.serve(&set("{}", &[b"p"])), peer.sent().len()), (admitted, 2 * admitted));
    }

    peer.feed(message(Ask, 26, GET, b""));
    peer.end.handle_loss("gone");
    let lost = Error::from(Incomplete::AssociationLost("gone".into()));
    let is_lost = |event: &Event| matches!(event, Event::Finished(_, Err(error)) | Event::Refused(_, error) if *error == lost);
    assert_eq!(peer.events().iter().map(is_lost).collect::<Vec<_>>(), [true; 5]);
}

#[test]
fn a_large_set_starves_no_small_one_and_credit_is_honoured() {
    let mut peer = Peer::with(|config| config.chunk_len = 10);
    for (n, len) in [(1, 1000), (2, 1)] {
        peer.feed(message(Ask, n, GET, b""));
        peer.serve(&set(vec![0; len], &[]));
    }
    peer.feed(message(Ask, 3, "other", b""));
    let mut next = || {
        (0..1000)
            .find_map(|credit| Some((credit, peer.end.poll_transmit(credit, peer.now)?.1)))
            .unwrap()
    };
    for n in [3, 1, 2, 1, 1] {
        let (credit, frame) = next();
        assert_eq!(
            (frame.payload_len(), decode(&frame).envelope.correlation),
            (credit, exchange(n).correlation)
        );
    }
}

#[test]
fn pulls_ahead_go_at_once_and_are_timed_from_their_turn() {
    let mut consumer = Peer::with(|config| (config.limits.open_sets, config.pulls_ahead) = (1, 2));
    (1..=4).for_each(|n| consumer.pull(n));
    assert_eq!(consumer.sent().len(), 3);
    let set = set("{}", &[]);
    let whole = |n| part(MessageKind::Response, n, &binding(&set, Part::Document), b"{}");

    consumer.wait(29);
    consumer.feed(whole(1));
    assert_eq!(consumer.received(), set);
    assert_eq!(consumer.sent().len(), 1);
    consumer.wait(29);
    consumer.feed(whole(4));
    assert_eq!(consumer.received(), set, "a peer may answer out of turn");
    consumer.wait(30);
    assert!(matches!(consumer.failure(), Error::SetIncomplete(Incomplete::Stalled(_))));
    consumer.end.handle_loss("cut");
    assert!(matches!(consumer.failure(), Error::SetIncomplete(Incomplete::AssociationLost(_))));
}

#[test]
fn our_own_unsent_requests_are_no_reason_to_stop_reading() {
    let mut consumer = Peer::with(|config| config.pulls_ahead = 100);
    (1..=100).for_each(|n| consumer.pull(n));
    assert!(consumer.end.poll_transmit(0, consumer.now).is_none());
    assert_eq!(consumer.end.backlog(), 0);
}
