use std::time::Duration;

use npamp_wire::{AlertCode, Flags, Frame, Header, Tag, Tlv};

use super::*;
use crate::Aead;
use crate::kem::{Kem, KemSecret};
use crate::schedule::Side;
use crate::tlvs::encode_tlvs;

const STANDARD: Profile = Profile::Standard;

fn started(generation: Generation, profile: Profile) -> Pair {
    Pair::new(generation, config(1, profile), config(2, profile)).unwrap()
}

fn split(octets: &[u8]) -> (Frame, BytesMut) {
    let mut rest = BytesMut::from(octets);
    (Frame::split(&mut rest, usize::MAX).unwrap().unwrap(), rest)
}

fn edit_tlvs(payload: &[u8], edit: impl FnOnce(&mut Vec<Tlv>)) -> Vec<u8> {
    let mut tlvs = Tlv::decode_all(payload.to_vec().into()).unwrap();
    edit(&mut tlvs);
    encode_tlvs(&tlvs.iter().map(|tlv| (tlv.tag, &tlv.value[..])).collect::<Vec<_>>())
}

/// Rewrites the hello that starts a flight, as someone on the path could.
fn edit_hello(flight: &[u8], edit: impl FnOnce(&mut Vec<Tlv>)) -> Vec<u8> {
    let (mut frame, rest) = split(flight);
    let payload = edit_tlvs(&frame.payload, edit);
    frame.header.payload_len = payload.len() as u32;
    [&frame.header.encode()[..], &payload, &rest].concat()
}

#[test]
fn every_generation_and_profile_authenticates_both_peers() {
    let (v2, v3) = (Generation::V2, Generation::V3);
    for (generation, profile, alg, aeads) in [
        (v2, STANDARD, KeyAlg::Ed25519, 1),
        (v3, STANDARD, KeyAlg::Ed25519, 1),
        (v3, Profile::High, KeyAlg::MlDsa87, 2),
        (v3, Profile::Sovereign, KeyAlg::MlDsa87, 2),
    ] {
        let mut pair = Pair::established(generation, profile);
        for (session, peer) in [(&pair.client, 2), (&pair.server, 1)] {
            let found = session.negotiated().unwrap();
            assert_eq!((found.profile, found.aeads.len()), (profile, aeads));
            assert_eq!(&found.peer, SigningKey::from_seed(alg, &[peer; 32]).unwrap().public_key());
        }
        (0..3).for_each(|_| pair.assert_works());
    }
}

#[test]
fn chacha20_is_used_when_it_is_all_that_is_shared() {
    let client = Config { aeads: vec![Aead::ChaCha20Poly1305], ..config(1, STANDARD) };
    let mut pair =
        Pair::new(Generation::V2, client, config(2, STANDARD)).unwrap().handshake().unwrap();
    assert_eq!(pair.server.negotiated().unwrap().aeads, [Aead::ChaCha20Poly1305]);
    pair.assert_works();
}

#[test]
fn a_minimum_profile_holds_on_either_side() {
    let outcome = |generation, client, server| {
        Pair::new(generation, client, server)?
            .handshake()
            .map(|pair| pair.client.negotiated().unwrap().profile)
    };
    let ed_only = |profile| Config {
        min_profile: profile,
        ..Config::new(config(2, profile).identities.remove(0))
    };
    let (v3, high, sovereign) = (Generation::V3, Profile::High, Profile::Sovereign);
    assert_eq!(outcome(v3, config(1, STANDARD), config(2, high)), Err(Error::NoProfile(high)));
    assert_eq!(outcome(v3, config(1, high), ed_only(STANDARD)), Ok(high));
    assert_eq!(outcome(v3, config(1, high), config(2, sovereign)), Ok(sovereign));
    assert_eq!(outcome(v3, ed_only(high), config(2, sovereign)), Err(Error::NoProfile(sovereign)));
    assert_eq!(
        outcome(v3, config(1, sovereign), ed_only(STANDARD)),
        Err(Error::NoProfile(STANDARD))
    );
    assert_eq!(
        outcome(Generation::V2, config(1, high), config(2, high)),
        Err(Error::NoProfile(high))
    );
    let one_aead = Config { aeads: vec![Aead::Aes256Gcm], ..config(1, high) };
    assert_eq!(outcome(v3, one_aead, config(2, high)), Err(Error::NoProfile(high)));
}

#[test]
fn a_server_selects_only_what_the_offer_supports() {
    let edits: [fn(&mut Vec<Tlv>); 3] = [
        |tlvs| tlvs[1].value = vec![0x11, 0xED].into(),
        |tlvs| tlvs[2].value = vec![0x09, 0x06].into(),
        |tlvs| tlvs[4].value.truncate(1215),
    ];
    for edit in edits {
        let mut pair = started(Generation::V3, STANDARD);
        let hello = edit_hello(&pair.client.poll_transmit().unwrap(), edit);
        assert_eq!(feed(&mut pair.server, &hello), Err(Error::NoProfile(STANDARD)));
        assert_eq!(pair.server.poll_transmit(), None);
    }
}

#[test]
fn a_selection_that_was_not_offered_is_a_downgrade() {
    let cases: [(usize, &[u8], Tag); 7] = [
        (0, &[1], Tag::PROFILE_SELECT),
        (0, &[2], Tag::PROFILE_SELECT),
        (1, &[0x11, 0xEC], Tag::KEM_SELECT),
        (2, &[0x08, 0x07], Tag::SIG_SELECT),
        (3, &[0, 1], Tag::AEAD_SELECT),
        (3, &[0, 1, 0, 1], Tag::AEAD_SELECT),
        (3, &[0, 1, 0, 3], Tag::AEAD_SELECT),
    ];
    for (index, value, tag) in cases {
        let mut pair = started(Generation::V3, Profile::Sovereign);
        pair.up().unwrap();
        let flight = edit_hello(&pair.server.poll_transmit().unwrap(), |tlvs| {
            tlvs[index].value = value.into()
        });
        assert_eq!(feed(&mut pair.client, &flight), Err(Error::Downgrade(tag)));
    }
}

#[test]
fn an_altered_offer_fails_the_handshake() {
    let edits: [fn(&mut Vec<Tlv>); 3] = [
        |tlvs| tlvs[0].value = vec![2].into(),
        |tlvs| tlvs[2].value = vec![0x08, 0x07].into(),
        |tlvs| tlvs.insert(1, Tlv { tag: Tag(0x77), value: "unknown".into() }),
    ];
    for edit in edits {
        let mut pair = started(Generation::V3, Profile::High);
        feed(&mut pair.server, &edit_hello(&pair.client.poll_transmit().unwrap(), edit)).unwrap();
        assert_eq!(pair.down(), Err(Error::Decrypt));
    }
}

#[test]
fn generations_do_not_authenticate_each_other() {
    let mut pair = started(Generation::V3, STANDARD);
    pair.server = started(Generation::V2, STANDARD).server;
    assert_eq!(pair.handshake().err(), Some(Error::CertVerify));
}

#[test]
fn each_part_of_an_auth_frame_is_checked() {
    fn flip(tlv: &mut Tlv, at: usize) {
        let mut value = tlv.value.to_vec();
        value[at] ^= 1;
        tlv.value = value.into();
    }
    type Edit = fn(&mut Vec<Tlv>);
    let cases: [(Edit, Error); 6] = [
        (|tlvs| tlvs[0].value.truncate(31), Error::Field(Tag::IDENTITY_KEY)),
        (|tlvs| flip(&mut tlvs[1], 1), Error::CertVerify),
        (|tlvs| flip(&mut tlvs[1], 9), Error::CertVerify),
        (|tlvs| flip(&mut tlvs[2], 0), Error::Finished),
        (|tlvs| tlvs.swap(1, 2), Error::Field(Tag::CERT_VERIFY)),
        (|tlvs| tlvs.push(Tlv { tag: Tag(0x77), value: "".into() }), Error::Field(Tag(0x77))),
    ];
    for (edit, error) in cases {
        let mut pair = started(Generation::V3, STANDARD);
        pair.up().unwrap();
        pair.down().unwrap();
        let State::Authenticating(server) = &pair.server.state else { panic!() };
        let key = server.key(Side::Client);
        let auth = key.open(split(&pair.client.poll_transmit().unwrap()).0).unwrap();
        let mut forged = Vec::new();
        key.seal(&mut forged, auth.channel, auth.frame_type, 0, &[&edit_tlvs(&auth.payload, edit)]);
        assert_eq!(feed(&mut pair.server, &forged), Err(error));
        assert!(pair.server.negotiated().is_none());
    }
}

#[test]
fn an_auth_frame_has_one_type_channel_and_sequence() {
    for (channel, frame_type, sequence) in
        [(Channel::BRIDGE, 0x0103, 0), (Channel::CONTROL, 0x0102, 0), (Channel::CONTROL, 0x0103, 1)]
    {
        let mut pair = started(Generation::V3, STANDARD);
        pair.up().unwrap();
        let header = Header::new(Flags::ENC, FrameType(frame_type), channel, sequence, 0);
        assert_eq!(
            feed(&mut pair.server, &header.encode()),
            Err(Error::Unexpected(header.frame_type, channel))
        );
    }
}

#[test]
fn a_client_does_not_reveal_itself_to_the_wrong_peer() {
    let pinned = |seed| Config {
        peers: Some(vec![config(seed, STANDARD).identities[0].public_key().handle()]),
        ..config(1, STANDARD)
    };
    let actual = pinned(2).peers.unwrap()[0];
    let mut pair = Pair::new(Generation::V3, pinned(3), config(2, STANDARD)).unwrap();
    pair.up().unwrap();
    assert_eq!(pair.down(), Err(Error::WrongPeer(actual)));
    assert!(matches!(pair.up(), Err(Error::Aborted(AlertCode::UNEXPECTED_MESSAGE, _))));
    Pair::new(Generation::V3, pinned(2), config(2, STANDARD)).unwrap().handshake().unwrap();

    let mut pair = Pair::new(Generation::V2, config(2, STANDARD), pinned(3)).unwrap();
    pair.up().unwrap();
    pair.down().unwrap();
    assert_eq!(pair.up(), Err(Error::WrongPeer(actual)));
    assert_eq!(pair.down().unwrap(), [Event::Closed]);
}

#[test]
fn the_handshake_has_size_order_and_time_limits() {
    let hello =
        |flags, len| Header::new(flags, FrameType(0x0100), Channel::CONTROL, 0, len).encode();
    let listen = || started(Generation::V3, STANDARD).server;
    let too_large = npamp_wire::Error::FrameTooLarge(16385, 16384);
    assert_eq!(feed(&mut listen(), &hello(Flags::NONE, 16349)), Err(too_large.into()));
    assert_eq!(
        feed(&mut listen(), &hello(Flags::ENC, 0)),
        Err(Error::Unexpected(DATA, Channel::CONTROL))
    );
    assert_eq!(feed(&mut listen(), &hello(Flags::NONE, 0)), Err(Error::Field(Tag::PROFILE_OFFER)));

    let mut server = listen();
    let deadline = server.poll_timeout().unwrap();
    assert_eq!(server.handle_timeout(deadline - Duration::from_millis(1)), Ok(()));
    assert_eq!(server.handle_timeout(deadline), Err(Error::HandshakeTimeout));
}

#[test]
fn kem_layouts_and_bad_points() {
    for (kem, point, ciphertext_len, secret_len) in
        [(Kem::X25519MlKem768, 1184..1216, 1120, 64), (Kem::P384MlKem1024, 1..97, 1665, 80)]
    {
        let (secret, mut share) = KemSecret::generate(kem).unwrap();
        let answer = kem.encapsulate(&share).unwrap();
        assert_eq!(
            (share.len(), answer.ciphertext.len(), answer.secret.len()),
            (kem.share_len(), ciphertext_len, secret_len)
        );
        assert_eq!(secret.decapsulate(&answer.ciphertext).unwrap(), answer.secret);
        share[point].fill(0);
        assert_eq!(kem.encapsulate(&share).err(), Some(Error::Field(Tag::KEM_SHARE)));
        assert_eq!(secret.decapsulate(&[4; 20]).err(), Some(Error::Field(Tag::KEM_CIPHERTEXT)));
    }
}

#[test]
fn the_handshake_has_ten_seconds_and_then_no_timer() {
    let now = Instant::now();
    let mut server = Session::server(Arc::new(config(1, Profile::Standard)), Generation::V3, now);
    let due = now + std::time::Duration::from_secs(10);
    assert_eq!((server.poll_timeout(), server.handle_timeout(now)), (Some(due), Ok(())));
    assert_eq!(server.handle_timeout(due), Err(Error::HandshakeTimeout));
    assert_eq!((server.poll_timeout(), server.handle_timeout(due)), (None, Ok(())));
}

#[test]
fn an_error_after_server_auth_takes_a_fresh_nonce() {
    let mut pair =
        Pair::new(Generation::V3, config(1, Profile::Standard), config(2, Profile::Standard))
            .unwrap();
    pair.up().unwrap();
    pair.server.abort(&Error::HandshakeTimeout, Instant::now());
    let mut sent = BytesMut::from(&pair.server.poll_transmit().unwrap()[..]);
    let frames = std::iter::from_fn(|| npamp_wire::Frame::split(&mut sent, usize::MAX).unwrap());
    assert_eq!(frames.map(|frame| frame.header.sequence).collect::<Vec<_>>(), [0, 0, 1]);
}
