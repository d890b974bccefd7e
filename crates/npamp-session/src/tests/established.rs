use std::time::Duration;

use npamp_wire::{AlertCode, Flags, Frame, Header, Tag};

use super::*;
use crate::Aead;
use crate::established::{MASTER_RATCHET, MASTER_RATCHET_ACK, REKEM, REKEM_ACK};
use crate::kem::{Kem, KemSecret};
use crate::schedule::{Side, Transcript};
use crate::tlvs::{encode_tlvs, exact_tlvs};

const CONTROL: Channel = Channel::CONTROL;

fn v3() -> Pair {
    Pair::established(Generation::V3, Profile::Standard)
}

fn frames(octets: &[u8]) -> Vec<Frame> {
    let mut input = BytesMut::from(octets);
    std::iter::from_fn(|| Frame::split(&mut input, usize::MAX).unwrap()).collect()
}

fn counter(tag: Tag, value: u64) -> Vec<u8> {
    encode_tlvs(&[(tag, &value.to_be_bytes())])
}

#[test]
fn replayed_forged_and_stray_frames_are_dropped_and_the_association_survives() {
    for &generation in Generation::ALL {
        let mut pair = Pair::established(generation, Profile::Standard);
        pair.client.send(Channel::BRIDGE, DATA, &[b"once"], Instant::now()).unwrap();
        let frame = pair.client.poll_transmit().unwrap();
        let mut forged = frame.clone();
        forged[37] ^= 1;
        let close = Header::new(Flags::NONE, FrameType::CLOSE, CONTROL, 0, 0).encode();
        assert_eq!(
            feed(&mut pair.server, &[&forged[..], &close, &frame, &frame].concat()).unwrap().len(),
            1
        );
        assert_eq!(pair.inject(Channel(1), DATA, b"memory").unwrap(), []);
        assert_eq!(pair.server.dropped_frames(), 4);
        assert_eq!(pair.client.send(Channel(1), DATA, &[], Instant::now()), Err(Error::CannotSend));
        pair.assert_works();
    }
}

#[test]
fn ping_and_close_are_answered() {
    let mut pair = v3();
    pair.client.ping(Instant::now());
    pair.up().unwrap();
    assert_eq!(pair.down().unwrap(), [Event::Pong]);
    pair.client.close(Instant::now());
    assert_eq!(
        pair.client.send(Channel::BRIDGE, DATA, &[], Instant::now()),
        Err(Error::CannotSend)
    );
    assert_eq!(pair.up().unwrap(), [Event::Closed]);
    assert_eq!(pair.down().unwrap(), [Event::Closed]);

    let mut client = v3().client;
    client.close(Instant::now());
    assert_eq!(client.handle_timeout(client.poll_timeout().unwrap()), Err(Error::CloseIncomplete));
}

#[test]
fn a_fatal_frame_is_reported_with_its_code() {
    let marker = |epoch| counter(Tag::KEY_UPDATE_MARKER, epoch);
    let unexpected = AlertCode::UNEXPECTED_MESSAGE;
    let cases = [
        (FrameType(0x0020), vec![], unexpected),
        (FrameType(0x0100), vec![], unexpected),
        (FrameType::CLOSE, vec![0], unexpected),
        (FrameType::CLOSE_ACK, vec![], unexpected),
        (FrameType::FLOW_UPDATE, vec![0; 7], unexpected),
        (FrameType::KEY_UPDATE_ACK, marker(1), unexpected),
        (MASTER_RATCHET_ACK, counter(Tag::RATCHET_GENERATION, 1), unexpected),
        (MASTER_RATCHET, counter(Tag::RATCHET_GENERATION, 2), unexpected),
        (MASTER_RATCHET, vec![0x80, 1, 0, 0], AlertCode::UNKNOWN_CRITICAL_TLV),
        (FrameType::KEY_UPDATE, marker(2), AlertCode::KEY_UPDATE_OUT_OF_ORDER),
        (FrameType::KEY_UPDATE, marker(1).repeat(2), AlertCode::KEY_UPDATE_OUT_OF_ORDER),
    ];
    for (frame_type, payload, code) in cases {
        let mut pair = v3();
        assert_eq!(
            pair.inject(CONTROL, frame_type, &payload).unwrap_err().code(),
            Some(code),
            "{frame_type}"
        );
        assert!(matches!(pair.down(), Err(Error::Aborted(found, _)) if found == code));
    }
    assert_eq!(
        Pair::established(Generation::V2, Profile::Standard).inject(
            CONTROL,
            FrameType(0x0020),
            &[]
        ),
        Ok(vec![])
    );
}

#[test]
fn the_aeads_take_turns_above_standard() {
    let mut pair = Pair::established(Generation::V3, Profile::High);
    (0..4).for_each(|_| pair.client.send(Channel::BRIDGE, DATA, &[b"x"], Instant::now()).unwrap());
    let root = open(&mut pair.client).0.sending.root.clone();
    let aeads = [Aead::Aes256Gcm, Aead::ChaCha20Poly1305].into_iter().cycle();
    for (frame, aead) in frames(&pair.client.poll_transmit().unwrap()).into_iter().zip(aeads) {
        assert!(root.traffic_key(Side::Client, 0, aead, Channel::BRIDGE).open(frame).is_some());
    }
}

#[test]
fn keys_are_updated_by_frame_count() {
    let eager = |seed| Config { key_update_frames: 1, ..config(seed, Profile::Standard) };
    let mut pair = Pair::new(Generation::V3, eager(1), eager(2)).unwrap().handshake().unwrap();
    (0..5).for_each(|_| pair.assert_works());
    assert_eq!(open(&mut pair.server).0.receiving.next_epoch(Channel::BRIDGE, Instant::now()), 5);
    pair.up().unwrap();
    assert_eq!(pair.server.poll_transmit(), None, "acknowledgements start no further update");
}

#[test]
fn keys_are_updated_before_the_profiles_age() {
    let mut pair = Pair::established(Generation::V3, Profile::Sovereign);
    pair.assert_works();
    let due = pair.client.poll_timeout().unwrap();
    assert!(due < Instant::now() + Duration::from_mins(31));
    pair.client.handle_timeout(due).unwrap();
    assert_eq!(frames(&pair.client.output)[0].header.frame_type, FrameType::KEY_UPDATE);
    pair.assert_works();
}

#[test]
fn credit_is_honoured_granted_at_half_and_enforced() {
    let mut pair = v3();
    let send = |pair: &mut Pair, len| {
        pair.client.send(Channel::BRIDGE, DATA, &[&vec![0; len]], Instant::now())
    };
    assert_eq!(send(&mut pair, 1 << 20), Err(Error::CannotSend));
    send(&mut pair, 500_000).unwrap();
    pair.up().unwrap();
    assert_eq!(pair.server.poll_transmit(), None);
    send(&mut pair, 30_000).unwrap();
    pair.up().unwrap();
    pair.down().unwrap();
    send(&mut pair, 15 << 20).unwrap();

    assert_eq!(v3().inject(Channel::BRIDGE, DATA, &vec![0; 1 << 20]), Err(Error::FlowControl));
    assert!(
        Pair::established(Generation::V2, Profile::Standard)
            .inject(Channel::BRIDGE, DATA, &vec![0; 2 << 20])
            .is_ok()
    );
}

#[test]
fn both_ratchet_steps_are_answered_at_every_profile() {
    for &profile in Profile::ALL {
        answer_both_ratchet_steps(Pair::established(Generation::V3, profile));
    }
}

#[test]
fn a_rekem_share_of_the_handshakes_larger_kem_is_refused() {
    let mut pair = Pair::established(Generation::V3, Profile::High);
    let (_, share) = KemSecret::generate(Kem::P384MlKem1024).unwrap();
    let request = [encode_tlvs(&[(Tag::KEM_SHARE, &share)]), counter(Tag::RATCHET_GENERATION, 1)];
    assert_eq!(pair.inject(CONTROL, REKEM, &request.concat()), Err(Error::Field(Tag::KEM_SHARE)));
}

fn answer_both_ratchet_steps(mut pair: Pair) {
    pair.assert_works();
    let answer = |pair: &mut Pair| {
        let frame = frames(&pair.server.poll_transmit().unwrap()).remove(0);
        open(&mut pair.client).0.receiving.open(frame, Instant::now()).unwrap()
    };
    let first = counter(Tag::RATCHET_GENERATION, 1);
    pair.inject(CONTROL, MASTER_RATCHET, &first).unwrap();
    assert_eq!(answer(&mut pair).frame_type, MASTER_RATCHET_ACK);
    let sending = &mut open(&mut pair.client).0.sending;
    sending.ratchet(sending.root.derive("master ratchet", &1u64.to_be_bytes()));
    pair.assert_works();

    let (secret, share) = KemSecret::generate(Kem::X25519MlKem768).unwrap();
    let request = [encode_tlvs(&[(Tag::KEM_SHARE, &share)]), first].concat();
    pair.inject(CONTROL, REKEM, &request).unwrap();
    let ack = answer(&mut pair).payload;
    let mut exchange = Transcript::default();
    exchange.add_frame(REKEM, &request);
    exchange.add_frame(REKEM_ACK, &ack);
    let [ciphertext, _] = exact_tlvs(ack, [Tag::KEM_CIPHERTEXT, Tag::RATCHET_GENERATION]).unwrap();
    let receiving = &mut open(&mut pair.client).0.receiving;
    receiving.ratchet(receiving.root.rekem(&secret.decapsulate(&ciphertext).unwrap(), &exchange));
    pair.assert_works();
}

#[test]
fn a_ratchet_step_retires_the_old_keys_and_is_counted() {
    let mut pair = v3();
    let step = |n| counter(Tag::RATCHET_GENERATION, n);
    pair.inject(CONTROL, MASTER_RATCHET, &step(1)).unwrap();
    assert_eq!(pair.inject(Channel::BRIDGE, DATA, b"old keys"), Ok(vec![]));
    let sending = &mut open(&mut pair.client).0.sending;
    sending.ratchet(sending.root.ratchet(1));
    assert_eq!(
        pair.inject(CONTROL, MASTER_RATCHET, &step(1)),
        Err(Error::Field(Tag::RATCHET_GENERATION))
    );
}

#[test]
fn a_key_is_spent_by_its_octets_alone() {
    let (mut pair, now) = (v3(), Instant::now());
    pair.inject(Channel::BRIDGE, DATA, &[0; 84]).unwrap();
    let bounds = crate::suite::EpochBounds { age: Duration::from_hours(1), frames: 9, octets: 110 };
    let sending = &mut open(&mut pair.client).0.sending;
    assert_eq!(
        [10, 11].map(|len| sending.is_spent(Channel::BRIDGE, len, bounds, now)),
        [false, true]
    );
}

#[test]
fn an_acknowledgement_settles_only_its_own_epoch() {
    let mut pair = v3();
    let (server, out) = open(&mut pair.server);
    (0..2).for_each(|_| server.update_key(out, CONTROL, Instant::now()));
    let mut acknowledge =
        || pair.inject(CONTROL, FrameType::KEY_UPDATE_ACK, &counter(Tag::KEY_UPDATE_MARKER, 1));
    assert_eq!(
        [acknowledge(), acknowledge()],
        [Ok(vec![]), Err(Error::Unexpected(FrameType::KEY_UPDATE_ACK, CONTROL))]
    );
}

#[test]
fn the_largest_frame_is_exact_and_a_closing_session_has_no_credit() {
    let (mut pair, now) = (Pair::established(Generation::V2, Profile::Standard), Instant::now());
    let largest = vec![0; pair.client.credit()];
    assert_eq!(
        pair.client.send(Channel::BRIDGE, DATA, &[&largest, &[0]], now),
        Err(Error::CannotSend)
    );
    pair.client.send(Channel::BRIDGE, DATA, &[&largest], now).unwrap();
    assert_eq!((pair.client.pending_len(), pair.up().unwrap().len()), (16 << 20, 1));
    pair.client.close(now);
    assert_eq!(pair.client.credit(), 0);
}

/// Only a session can seal these, so no fuzz target reaches them.
#[test]
fn every_cut_of_a_control_payload_leaves_a_working_or_ended_association() {
    let payloads =
        [counter(Tag::KEY_UPDATE_MARKER, u64::MAX), vec![0xFF; 9], Error::Flags.to_body().unwrap()];
    for (frame_type, payload) in
        (0..=11).flat_map(|code| payloads.iter().map(move |payload| (FrameType(code), payload)))
    {
        let mut pair = v3();
        for len in 0..=payload.len().min(13) {
            match pair.inject(CONTROL, frame_type, &payload[..len]) {
                Ok(events) if !events.contains(&Event::Closed) => {
                    pair.down().ok().inspect(|_| pair.assert_works());
                }
                _ => assert!(pair.server.negotiated().is_none()),
            }
            if pair.client.negotiated().and(pair.server.negotiated()).is_none() {
                pair = v3();
            }
        }
    }
}
