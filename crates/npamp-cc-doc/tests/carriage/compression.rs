use std::sync::Arc;

use bytes::Bytes;
use npamp_bridge::{Encoded, MessageKind};
use npamp_cc_doc::*;
use npamp_wire::Channel;
use zstd_safe::{CCtx, CParameter};

use crate::support::*;

fn compressing(adjust: impl FnOnce(&mut Config)) -> Peer {
    let Peer { end, now } = Peer::with(adjust);
    Peer { end: end.with_compression(true), now }
}

/// Text that shrinks about as a description does.
fn text(len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let lines = std::iter::repeat_with(|| format!("  field{}: {{type: string}}\n", random.u16(..)));
    lines.flat_map(String::into_bytes).take(len).collect()
}

fn noise(len: usize) -> Vec<u8> {
    let mut octets = vec![0; len];
    fastrand::Rng::with_seed(2).fill(&mut octets);
    octets
}

fn answer(consumer: &mut Peer, mut producer: Peer, n: u8, set: &Arc<DocumentSet>) -> Vec<Encoded> {
    consumer.pull(n);
    consumer.send_to(&mut producer);
    assert_eq!(producer.serve(set), 1);
    let frames = std::iter::from_fn(|| producer.end.poll_transmit(usize::MAX, producer.now));
    frames.map(|(_, frame)| frame).collect()
}

fn feed(peer: &mut Peer, frame: &Encoded) -> Result<(), CompressionFault> {
    let (frame_type, payload) = (frame.frame_type, frame.to_payload());
    if !frame.compressed {
        peer.end.handle_frame(Channel::BRIDGE, frame_type, payload, peer.now);
        return Ok(());
    }
    peer.end.handle_compressed(Channel::BRIDGE, frame_type, &payload, peer.now).map(drop)
}

fn zstd(octets: &[u8], parameters: &[CParameter]) -> Vec<u8> {
    let mut context = CCtx::create();
    for &parameter in parameters {
        context.set_parameter(parameter).unwrap();
    }
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(octets.len()));
    context.compress2(&mut frame, octets).unwrap();
    frame
}

fn compressed(message: npamp_bridge::Message) -> Encoded {
    let mut frame = message.encode(V3).unwrap();
    frame.head = zstd(&frame.to_payload(), &[]);
    (frame.body, frame.compressed) = (Bytes::new(), true);
    frame
}

#[test]
fn cc_doc_4_comp_gives_back_the_exact_octets_in_bounded_frames() {
    let mixed = [text(700_000), noise(400_000), vec![0; 9 << 20], noise(10)].concat();
    for document in [Vec::new(), text(255), text(40_000), text(65_537), noise(70_000), mixed] {
        let set = set(document, &[&text(3000), &noise(3000)]);
        let mut lens = Vec::new();
        for effort in [Effort::Quick, Effort::Strong] {
            set.compress(effort);
            assert_eq!(set.left_to_compress(effort), 0);
            let mut consumer = compressing(|_| {});
            let frames = answer(&mut consumer, compressing(|_| {}), 1, &set);
            assert!(frames[0].compressed && !frames[1].compressed, "only what shrinks");
            for frame in &frames {
                assert!(frame.body.len() <= 128 << 10);
                feed(&mut consumer, frame).unwrap();
            }
            assert_eq!(consumer.received(), set);
            lens.push(frames.iter().map(Encoded::payload_len).sum::<usize>());
        }
        assert!(lens[1] < lens[0], "{lens:?}");
    }
}

#[test]
fn a_document_keeps_at_most_16_mib_compressed_and_still_arrives() {
    let mut halves = noise(40 << 20);
    halves.iter_mut().for_each(|octet| *octet &= 0x0f);
    let set = set(halves, &[]);
    set.compress(Effort::Quick);
    let mut consumer = compressing(|_| {});
    let frames = answer(&mut consumer, compressing(|_| {}), 1, &set);
    let kept: usize = frames.iter().filter(|it| it.compressed).map(|it| it.body.len()).sum();
    assert!((15 << 20..=16 << 20).contains(&kept), "{kept}");
    frames.iter().for_each(|frame| feed(&mut consumer, frame).unwrap());
    assert!(consumer.received() == set);
}

#[test]
fn every_peer_gets_the_same_compressed_octets_whatever_it_chose() {
    let set = set([vec![7; 16], text(3 << 20)].concat(), &[]);
    set.compress(Effort::Quick);
    let [first, second] =
        [7, 8].map(|n| answer(&mut compressing(|_| {}), compressing(|_| {}), n, &set));
    assert!(first.len() > 1 && first.len() < 12, "{} frames", first.len());
    for (first, second) in first.iter().zip(&second) {
        assert_eq!(first.body.as_ptr(), second.body.as_ptr());
        assert_eq!(first.head.len(), second.head.len());
        assert!(decompress(&second.to_payload()).unwrap().len() > 128 << 10, "each stands alone");
    }
}

#[test]
fn comp_is_sent_only_if_both_ends_want_it() {
    let set = set(text(40_000), &[]);
    set.compress(Effort::Quick);
    for (asks, honours) in [(false, false), (false, true), (true, false), (true, true)] {
        let peer = |wants| if wants { compressing(|_| {}) } else { Peer::new() };
        let frames = answer(&mut peer(asks), peer(honours), 1, &set);
        assert_eq!(frames[0].compressed, asks && honours);
    }
}

#[test]
fn another_algorithm_or_form_in_a_request_is_ignored() {
    let set = set(text(40_000), &[]);
    set.compress(Effort::Quick);
    for (body, compressed) in [
        (r#"{"accept":["br","zstd"]}"#, true),
        (r#"{"accept":["br"]}"#, false),
        (r#"{"accept":7,"held":{},"heldProofs":[]}"#, false),
    ] {
        let mut producer = compressing(|_| {});
        producer.feed(message(MessageKind::Request, 1, GET, body.as_bytes()));
        producer.serve(&set);
        let (_, frame) = producer.end.poll_transmit(usize::MAX, producer.now).unwrap();
        assert_eq!(frame.compressed, compressed, "{body}");
    }
}

#[test]
fn comp_that_was_not_asked_for_is_refused() {
    let set = set("{}", &[]);
    let document = |kind, n| compressed(part(kind, n, &binding(&set, Part::Document), b"{}"));
    let unasked = Err(CompressionFault::Unasked);
    assert_eq!(feed(&mut Peer::new().pulling(1), &document(MessageKind::Response, 1)), unasked);
    assert_eq!(feed(&mut compressing(|_| {}), &document(MessageKind::Response, 1)), unasked);

    let mut peer = compressing(|_| {}).pulling(1);
    assert_eq!(feed(&mut peer, &compressed(message(MessageKind::Request, 2, GET, b""))), unasked);
    assert_eq!(feed(&mut peer, &document(MessageKind::Notify, 0)), unasked);
    peer.feed(message(MessageKind::Request, 3, PUSH, b"").with_effect(Effect::IdempotentWrite));
    assert_eq!(feed(&mut peer, &document(MessageKind::StreamEnd, 3)), unasked);

    let mut no_room = compressing(|_| {});
    let long = Selector::new(Some("e".repeat(1010)), Role::Main);
    no_room.end.pull(exchange(1), ID, &long, Effect::ReadOnly).unwrap();
    assert_eq!(no_room.sent().len(), 1);
    assert_eq!(feed(&mut no_room, &document(MessageKind::Response, 1)), unasked);

    peer.end.cancel(exchange(1));
    assert_eq!(feed(&mut peer, &document(MessageKind::Response, 1)), Ok(()), "it was on its way");
}

#[test]
fn a_document_keeps_its_decompressed_buffer_only_if_it_nearly_fills_it() {
    let set = set(text(100_000), &[]);
    for (padding, is_kept) in [(0, true), (60_000, false)] {
        let mut message =
            part(MessageKind::Response, 1, &binding(&set, Part::Document), set.octets());
        let mut unknown = Vec::new();
        npamp_wire::Tlv::put(&mut unknown, npamp_wire::Tag(0x7001), &vec![0; padding]).unwrap();
        message.body = [&unknown[..], &message.body].concat().into();
        let frame = compressed(message);

        let mut peer = compressing(|_| {}).pulling(1);
        let plain =
            peer.end.handle_compressed(Channel::BRIDGE, frame.frame_type, &frame.head, peer.now);
        let plain = plain.unwrap().unwrap();
        assert_eq!(plain.as_ptr_range().contains(&peer.received().octets().as_ptr()), is_kept);
    }
}

#[test]
fn the_limits_count_decompressed_octets() {
    let set = set(vec![b' '; 100_000], &[]);
    set.compress(Effort::Quick);
    let mut small_sets = compressing(|config| config.limits.set_size = 99_999);
    let mut small_total = compressing(|config| config.limits.association_size = 99_999);
    for consumer in [&mut small_sets, &mut small_total] {
        let frames = answer(consumer, compressing(|_| {}), 1, &set);
        assert!(frames[0].payload_len() < 300);
        feed(consumer, &frames[0]).unwrap();
    }
    assert_eq!(small_sets.failure(), Incomplete::SetSize(99_999).into());
    assert_eq!(small_total.failure(), Incomplete::AssociationSize(99_999).into());
}

#[test]
fn a_bomb_or_an_oversized_window_is_refused_from_its_header() {
    let most = (4 << 20) + 4096;
    assert_eq!(decompress(&zstd(&vec![0; most], &[])).unwrap().len(), most);
    assert_eq!(decompress(&zstd(&vec![0; most + 1], &[])), Err(CompressionFault::TooLarge));
    assert_eq!(
        decompress(&zstd(&vec![0; 1 << 20], &[]).repeat(5)),
        Err(CompressionFault::TooLarge)
    );
    let undeclared = zstd(&[0; 1000], &[CParameter::ContentSizeFlag(false)]);
    assert_eq!(decompress(&undeclared), Err(CompressionFault::Unsized));

    // A window descriptor, a size in four octets, and one block that repeats `x` 1,000 times.
    let frame = |window: u8, size: u32| {
        let block = [0x43, 0x1F, 0, b'x'];
        [&[0x28, 0xB5, 0x2F, 0xFD, 0x80, window][..], &size.to_le_bytes(), &block].concat()
    };
    let eight_mib = 13 << 3;
    assert_eq!(decompress(&frame(eight_mib, 1000)).unwrap(), vec![b'x'; 1000]);
    assert_eq!(decompress(&frame(eight_mib + 1, 1000)), Err(CompressionFault::Window));
    assert_eq!(decompress(&frame(0xFF, 1000)), Err(CompressionFault::Window));
    let skippable = [0x50, 0x2A, 0x4D, 0x18, 0, 0, 0, 0].to_vec();
    let cut = frame(0, 1000)[..13].to_vec();
    for malformed in [frame(0, 999), frame(0, 1001), cut, skippable, b"{}".to_vec()] {
        assert_eq!(decompress(&malformed), Err(CompressionFault::Malformed));
    }
}
