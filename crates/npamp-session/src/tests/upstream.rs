//! Upstream's known-answer files and corpus, through the production code.

use npamp_testkit::{corpus, hex, int, unhex, vectors};
use npamp_wire::{Flags, Frame, Header, Tag};
use serde_json::Value;

use super::*;
use crate::Aead;
use crate::handshake::auth::signing_input;
use crate::handshake::client::Offered;
use crate::handshake::{encode_tlvs, server};
use crate::kem::{Encapsulated, Kem, KemSecret};
use crate::protection::TrafficKey;
use crate::schedule::{Hash, Secret, Side, Transcript};

const FOLDERS: [(Generation, &str); 2] =
    [(Generation::V2, "n-pamp-2"), (Generation::V3, "n-pamp-3")];
const KEM: Kem = Kem::X25519MlKem768;

fn ed25519(seed: &Value) -> SigningKey {
    SigningKey::from_seed(KeyAlg::Ed25519, &hex(seed).try_into().unwrap()).unwrap()
}

fn secret(octets: &Value) -> Secret {
    let octets = hex(octets);
    Secret {
        hash: if octets.len() == 48 { Hash::Sha384 } else { Hash::Sha256 },
        octets: octets.into(),
    }
}

/// Keys cannot be read back, so two are the same when they seal alike.
fn assert_key(key: &TrafficKey, aead: Aead, expected_key: &Value, iv: &Value) {
    let seal = |key: &TrafficKey| {
        let mut out = Vec::new();
        key.seal(&mut out, Channel::CONTROL, DATA, 0, &[b"probe"]);
        out
    };
    assert_eq!(seal(key), seal(&TrafficKey::new(aead, &hex(expected_key), &hex(iv)).unwrap()));
}

#[npamp_testkit::needs_data]
#[test]
fn handshake_flow() {
    for (generation, folder) in FOLDERS {
        let kat = vectors(&format!("{folder}/handshake-flow-kat.json"));
        let (input, frames, secrets) =
            (&kat["inputs"], &kat["expected"]["frames"], &kat["expected"]["secrets"]);
        let config = |role| Config {
            aeads: vec![Aead::Aes256Gcm],
            ..Config::new(ed25519(&input[format!("{role}_identity_ed25519_seed")]))
        };
        let Pair { mut client, mut server } =
            Pair::new(generation, config("client"), config("server")).unwrap();

        let seed = hex(&input["mlkem768_seed_dz"]).try_into().unwrap();
        let keys =
            KemSecret::from_seeds(KEM, &seed, &hex(&input["client_x25519_private"])).unwrap();
        client.output.clear();
        client.state = State::Offered(
            Offered::start(&client.config, generation, keys, &mut client.output).unwrap(),
        );
        let hello = client.poll_transmit().unwrap();
        assert_eq!(hello, hex(&frames["client_hello"]));

        // The file records the ML-KEM encapsulation's result, not its coins.
        let recorded = Encapsulated {
            ciphertext: hex(&input["mlkem_ciphertext"]),
            secret: hex(&input["mlkem_shared_secret"]).into(),
        };
        let encapsulate = |kem: Kem, share: &[u8]| {
            kem.encapsulate_with(share, &hex(&input["server_x25519_private"]), |_| Some(recorded))
        };
        let hello = Frame::split(&mut hello[..].into(), usize::MAX).unwrap().unwrap();
        let state = server::on_client_hello(
            &server.config,
            generation,
            hello,
            encapsulate,
            &mut server.output,
        )
        .unwrap();
        assert_eq!(*state.secret.octets, hex(&secrets["handshake_secret"]));
        assert_eq!(*state.traffic[0].octets, hex(&secrets["c_hs_secret"]));
        assert_eq!(*state.traffic[1].octets, hex(&secrets["s_hs_secret"]));
        server.state = State::Authenticating(state);
        assert_eq!(
            server.output,
            [hex(&frames["server_hello"]), hex(&frames["server_auth"])].concat()
        );

        let mut pair = Pair { client, server };
        pair.down().unwrap();
        assert_eq!(pair.client.output, hex(&frames["client_auth"]));
        pair.up().unwrap();
        for (session, side, name) in
            [(&mut pair.client, Side::Client, "c2s"), (&mut pair.server, Side::Server, "s2c")]
        {
            let master = &open(session).0.sending.root;
            assert_eq!(*master.octets, hex(&secrets["master_secret"]));
            let key = master.traffic_key(side, 0, Aead::Aes256Gcm, Channel::CONTROL);
            assert_key(
                &key,
                Aead::Aes256Gcm,
                &secrets[format!("app_{name}_key")],
                &secrets[format!("app_{name}_iv")],
            );
        }
    }
}

#[npamp_testkit::needs_data]
#[test]
fn cert_verify() {
    for (generation, folder) in FOLDERS {
        let kat = vectors(&format!("{folder}/certverify-kat.json"));
        for test in ["test1", "test2"].map(|name| &kat["rfc8032_ed25519"][name]) {
            assert_eq!(
                ed25519(&test["seed"]).sign_protocol(&hex(&test["message"])).unwrap(),
                hex(&test["signature"])
            );
        }
        for (side, role, point) in
            [(Side::Client, "client", "th_cid"), (Side::Server, "server", "th_sid")]
        {
            let input = signing_input(generation, side, &hex(&kat["npamp_inputs"][point]));
            assert_eq!(input, hex(&kat["expected"][format!("signing_input_{role}")]));
            let key = ed25519(&kat["npamp_inputs"][format!("{role}_seed")]);
            let scheme = crate::suite::signature_scheme(key.alg(), generation).to_be_bytes();
            assert_eq!(
                [&scheme[..], &key.sign_protocol(&input).unwrap()].concat(),
                hex(&kat["expected"][format!("certverify_value_{role}")])
            );
        }
    }
}

#[npamp_testkit::needs_data]
#[test]
fn finished() {
    let kat = vectors("n-pamp-2/finished-kat.json");
    for (role, point) in [("client", "th_ccv"), ("server", "th_scv")] {
        let (key, hash) = (
            secret(&kat["npamp_inputs"][format!("finished_key_{role}")]),
            hex(&kat["npamp_inputs"][point]),
        );
        let expected = hex(&kat["expected"][format!("verify_data_{role}")]);
        assert_eq!(key.mac(&hash), expected);
        assert!(key.verify_mac(&hash, &expected) && !key.verify_mac(&hash, &expected[..31]));
    }
}

#[npamp_testkit::needs_data]
#[test]
fn transcript() {
    let kat = vectors("n-pamp-2/transcript-kat.json");
    let code = |value: &Value| u16::from_str_radix(&value.as_str().unwrap()[2..], 16).unwrap();
    let (mut transcript, mut hashes) = (Transcript::default(), Vec::new());
    for frame in kat["frames"].as_array().unwrap() {
        transcript.add_frame(FrameType(code(&frame["frame_type"])), &[]);
        for tlv in frame["tlvs"].as_array().unwrap() {
            transcript.add_tlvs(&encode_tlvs(&[(Tag(code(&tlv["type"])), &hex(&tlv["value"]))]));
            hashes.push(transcript.hash(Hash::Sha256));
        }
    }
    for (point, tlvs) in
        [("th_kem", 10), ("th_sid", 11), ("th_scv", 12), ("th_cid", 14), ("th_ccv", 15)]
    {
        assert_eq!(hashes[tlvs - 1], hex(&kat["expected_transcript_points"][point]));
    }
}

#[npamp_testkit::needs_data]
#[test]
fn kem_wire() {
    let kat = vectors("n-pamp-2/kem-wire-kat.json");
    let (lattice, curve) = (&kat["mlkem768_keygen"], &kat["x25519_rfc7748_6_1"]);
    let seed = [hex(&lattice["d"]), hex(&lattice["z"])].concat().try_into().unwrap();
    let (keys, share) = KemSecret::from_seeds(KEM, &seed, &hex(&curve["alice_private"])).unwrap();
    assert_eq!(share, [hex(&lattice["ek"]), hex(&curve["alice_public"])].concat());

    let reference = &kat["mlkem768_decaps_reference"];
    let (ciphertext, shared) =
        (hex(&reference["ciphertext_c"]), hex(&reference["shared_secret_K"]));
    let recorded = Encapsulated { ciphertext: ciphertext.clone(), secret: shared.clone().into() };
    let answer =
        KEM.encapsulate_with(&share, &hex(&curve["bob_private"]), |_| Some(recorded)).unwrap();
    assert_eq!(answer.ciphertext, [ciphertext, hex(&curve["bob_public"])].concat());
    assert_eq!(*answer.secret, [shared, hex(&curve["shared_secret"])].concat());
    // The file has no key for that ciphertext, so only the X25519 half can be decapsulated.
    assert_eq!(keys.decapsulate(&answer.ciphertext).unwrap()[32..], hex(&curve["shared_secret"]));
}

/// The file gives anchors and inputs, and leaves the answers to an oracle that the anchors prove.
#[npamp_testkit::needs_data]
#[test]
fn key_schedule() {
    let kat = vectors("n-pamp-2/key-schedule-kat.json");
    let hmac =
        |key: &[u8], message: &[u8]| Secret::extract(Hash::Sha256, key, message).octets.to_vec();
    let oracle = |prefix: &str, key: &[u8], label: &str, context: &[u8], len: u8| {
        let label = format!("{prefix} {label}");
        hmac(
            key,
            &[
                &[0, len, label.len() as u8],
                label.as_bytes(),
                &[context.len() as u8],
                context,
                &[1],
            ]
            .concat(),
        )[..len.into()]
            .to_vec()
    };
    let (rfc5869, rfc8448, input) =
        (&kat["rfc5869_tc1"], &kat["rfc8448_expand_label"], &kat["npamp_inputs"]);
    assert_eq!(hmac(&hex(&rfc5869["salt"]), &hex(&rfc5869["ikm"])), hex(&rfc5869["prk"]));
    for (label, len, name) in
        [("key", 16, "write_key"), ("iv", 12, "write_iv"), ("finished", 32, "finished_key")]
    {
        assert_eq!(
            oracle("tls13", &hex(&rfc8448["client_handshake_traffic_secret"]), label, &[], len),
            hex(&rfc8448[name])
        );
    }
    let shared = [hex(&input["ikm_mlkem_ss"]), hex(&input["ikm_x25519_ss"])].concat();
    let root = Secret::extract(Hash::Sha256, &[], &shared);
    assert_eq!(*root.octets, hmac(&[0; 32], &shared));
    for (label, point) in [("c hs", "th_kem"), ("s hs", "th_kem"), ("master", "th_ccv")] {
        let (derived, expected) = (
            root.derive(label, &hex(&input[point])),
            oracle("n-pamp", &root.octets, label, &hex(&input[point]), 32),
        );
        assert_eq!(*derived.octets, expected);
        assert_eq!(
            *derived.derive("finished", &[]).octets,
            oracle("n-pamp", &expected, "finished", &[], 32)
        );
        let traffic =
            oracle("n-pamp", &expected, "traffic", &unhex("01 0000000000000000 0001 0000"), 32);
        assert_eq!(
            *derived.traffic_secret(Side::Server, 0, Aead::Aes256Gcm, Channel::CONTROL).octets,
            traffic
        );
    }
}

#[npamp_testkit::needs_data]
#[test]
fn corpus_profiles() {
    for case in corpus("profile.check", 4) {
        let profile: Profile = case["in"]["profile"].as_str().unwrap().parse().unwrap();
        // Draft-01's X25519MLKEM1024 is code point 0x11ed, which draft-02 gave to P-384.
        let code = if case["in"]["kem"] == "X25519MLKEM768" { 0x11EC } else { 0x11ED };
        assert_eq!(profile.parameters().kem as u16 == code, case["result"] == "valid");
    }
}

#[npamp_testkit::needs_data]
#[test]
fn corpus_frames() {
    let key = |input: &Value| {
        TrafficKey::new(Aead::Aes256Gcm, &hex(&input["key"]), &hex(&input["iv"])).unwrap()
    };
    // These cases leave the tag out of Payload Length. The handshake file and the drafts count it.
    let header = |input: &Value, len: usize| {
        Header::new(
            Flags::ENC,
            FrameType(int(&input["frameType"])),
            Channel(int(&input["channel"])),
            int(&input["seq"]),
            len as u32,
        )
    };
    for case in corpus("frame.seal", 3) {
        let (plaintext, mut out) = (hex(&case["in"]["pt"]), Vec::new());
        key(&case["in"]).seal_under(&mut out, header(&case["in"], plaintext.len()), &[&plaintext]);
        assert_eq!(out[36..], hex(&case["expected"]["sealed"]));
    }
    for case in corpus("frame.open", 6) {
        let sealed = hex(&case["in"]["sealed"]);
        let octets = [&header(&case["in"], sealed.len()).encode()[..], &sealed].concat();
        let mut frame = Frame::split(&mut octets[..].into(), usize::MAX).unwrap().unwrap();
        frame.header.payload_len -= 16;
        let opened = key(&case["in"]).open(frame).map(|frame| frame.payload.to_vec());
        assert_eq!(opened, (case["result"] == "valid").then(|| hex(&case["expected"]["pt"])));
    }
    for case in corpus("nonce.derive", 5) {
        let key = TrafficKey::new(Aead::Aes256Gcm, &[0; 32], &hex(&case["in"]["iv"]));
        let nonce =
            key.map(|key| key.nonce(case["in"]["seq"].as_str().unwrap().parse().unwrap()).to_vec());
        assert_eq!(nonce, (case["result"] == "valid").then(|| hex(&case["expected"]["nonce"])));
    }
}

#[npamp_testkit::needs_data]
#[test]
fn corpus_keys() {
    for case in corpus("hkdf.expand_label", 6) {
        let input = &case["in"];
        let out = secret(&input["secret"]).expand_label(
            input["label"].as_str().unwrap(),
            &hex(&input["context"]),
            int(&input["length"]),
        );
        assert_eq!(
            out.map(|out| out.to_vec()),
            (case["result"] == "valid").then(|| hex(&case["expected"]["out"]))
        );
    }
    for case in corpus("keys.derive_traffic", 5) {
        let input = &case["in"];
        let side = if input["dir"] == 0 { Side::Client } else { Side::Server };
        let aead = if input["suite"] == 1 { Aead::Aes256Gcm } else { Aead::ChaCha20Poly1305 };
        let key = secret(&input["master"]).traffic_key(
            side,
            int(&input["epoch"]),
            aead,
            Channel(int(&input["channel"])),
        );
        assert_key(&key, aead, &case["expected"]["key"], &case["expected"]["iv"]);
    }
}
