//! Nothing is presented unless its digest matches, or verified unless its key signed it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use arbitrary::{Arbitrary, Unstructured};
use npamp_bridge::{Effect, Message, MessageKind};
use npamp_cc_doc::{
    Config, DocumentSet, Endpoint, Event, Exchange, Known, Proof, Received, Rest, Role, Selector,
};
use npamp_crypto::{Digest, ProofAlg, Registry};
use npamp_map_agents_json::AgentsJson;
use npamp_trust::{Context, History, Policy, Release, Signed};
use npamp_wire::{Channel, FrameType, Generation, Tlv};

use crate::fixtures::{self, DOCUMENT, ID, KEYS, RELEASE};
use crate::parsers::assert_text;

#[derive(Arbitrary)]
enum Step {
    Pull(Id),
    Cancel(Id),
    Push(Id),
    Wait(u8),
    Part { id: Id, kind: u8, proof: Option<u8>, proof_count: u8, other_doc: bool, chunk: Chunk },
}

#[derive(Arbitrary, Clone, Copy)]
struct Id(bool, bool);

#[derive(Arbitrary)]
enum Chunk {
    Whole,
    Head,
    Tail,
    Other(Vec<u8>),
}

/// Whatever the descriptions say, a source is made of parts that came, and is within its limit.
pub fn rest(input: &[u8]) {
    const LIMIT: u64 = 16;
    let parts = EARLY_PARTS.map(|part| Proof::new(ProofAlg::EARLY_PART, part));
    let described = Proof::new(ProofAlg::EARLY_SOURCES, input.to_vec());
    let answer = DocumentSet::file("main".into()).with_proofs(parts.into_iter().chain([described]));
    let (main, rest) = Rest::split_from(&answer.unwrap());
    assert!(main.proofs().is_empty());
    let Some(source) = rest.source("a", "source/a", Known::new(&main, None), LIMIT) else { return };
    assert!(source.size() <= LIMIT && source.sha256() == Digest::sha256(source.octets()));
    let mut octets = source.proofs().iter().map(|proof| &proof.octets).chain([source.octets()]);
    assert!(octets.all(|found| EARLY_PARTS.iter().any(|part| found == part)));
}

pub(crate) fn rest_seeds() -> Vec<Vec<u8>> {
    let [document, proof] = EARLY_PARTS.map(|part| Digest::sha256(part.as_bytes()).hex());
    let proofs = format!(r#"[{{"alg": 1, "sha256": "{proof}"}}]"#);
    vec![
        format!(r#"{{"a": {{"type": "a/b", "sha256": "{document}", "proofs": {proofs}}}}}"#).into(),
    ]
}

const EARLY_PARTS: [&str; 2] = ["source", "proof"];

/// Parts of several sets in any order, among pulls, pushes and timeouts. Each pull ends once.
pub fn assembler(input: &[u8]) {
    let mut config = Config::default();
    config.routes.push(fixtures::route().receiving());
    (config.limits.set_size, config.limits.open_sets) = (64, 2);
    config.pulls_ahead = 1;
    let mut end = Endpoint::new(Arc::new(config), Generation::V3, KEYS[0].public_key().handle());
    let (mut now, mut input) = (Instant::now(), Unstructured::new(input));
    let mut pulls = HashMap::<Exchange, bool>::new();

    while !input.is_empty() || pulls.values().any(|open| *open) {
        let step = if input.is_empty() { Step::Wait(255) } else { input.arbitrary().unwrap() };
        let mut feed = |id: Id, message: Message| {
            let frame = message.encode(Generation::V3).unwrap();
            end.handle_frame(id.exchange().channel, frame.frame_type, frame.to_payload(), now);
        };
        match step {
            Step::Part { id, kind, proof, proof_count, other_doc, chunk } => {
                let kind = MessageKind::of(FrameType(0x0100 + u16::from(kind % 6))).unwrap();
                let body = part(proof.map(|index| index % 3), proof_count % 3, other_doc, &chunk);
                feed(id, Message::new(fixtures::request(id.0.into(), "").reply(kind), body.into()));
            }
            Step::Push(id) => {
                let request = Message::new(
                    fixtures::request(id.0.into(), "agents-json/push"),
                    Default::default(),
                );
                feed(id, request.with_effect(Effect::IdempotentWrite));
            }
            Step::Pull(id) => {
                if end
                    .pull(id.exchange(), ID, &Selector::new(None, Role::Main), Effect::ReadOnly)
                    .is_ok()
                {
                    assert_ne!(
                        pulls.insert(id.exchange(), true),
                        Some(true),
                        "an id is in use twice"
                    );
                }
            }
            Step::Cancel(id) => end.cancel(id.exchange()),
            Step::Wait(seconds) => {
                now += Duration::from_secs(seconds.into());
                end.handle_timeout(now);
            }
        }
        while end.poll_transmit(usize::MAX, now).is_some() {}
        let mut progressed = false;
        while let Some(event) = end.poll_event() {
            progressed = true;
            if let Event::Finished(_, Ok(Received::Set(set))) | Event::Pushed(_, _, set) = &event {
                assert!(set.octets() == DOCUMENT && set.size() <= 64);
            }
            match event {
                Event::Finished(exchange, _) => {
                    assert_eq!(pulls.insert(exchange, false), Some(true))
                }
                Event::Pushed(exchange, ..) => end.settle(exchange, Ok(())),
                Event::Refused(_, error) => assert_text(&error.to_string()),
                _ => {}
            }
        }
        assert!(
            progressed || !end.is_idle() || !pulls.values().any(|open| *open),
            "a pull was lost"
        );
    }
}

impl Id {
    fn exchange(self) -> Exchange {
        let channel = if self.1 { Channel::DISCOVERY } else { Channel::BRIDGE };
        Exchange { channel, correlation: [self.0.into(); 16].into() }
    }
}

fn part(proof: Option<u8>, proof_count: u8, other_doc: bool, chunk: &Chunk) -> Vec<u8> {
    let head = [1 + u8::from(proof.is_some()), 1, other_doc.into(), 1, b't', 0, 0x12, 32];
    let binding =
        [&head, Digest::sha256(DOCUMENT).octets(), &[proof_count, proof.unwrap_or(0), 0, 0]]
            .concat();
    let mut body = Vec::new();
    Tlv::put(&mut body, fixtures::tag().tag(), &binding).unwrap();
    body.extend(match chunk {
        Chunk::Whole => DOCUMENT,
        Chunk::Head => &DOCUMENT[..5],
        Chunk::Tail => &DOCUMENT[5..],
        Chunk::Other(octets) => &octets[..],
    });
    body
}

/// A release, key binding or history; or a statement, which is put in the signed envelope.
pub fn release(input: &[u8]) {
    let Some((selector, octets)) = input.split_first() else { return };
    if let Ok(history) = History::from_json(octets) {
        assert_eq!(History::from_json(&history.to_json()), Ok(history));
    }
    let envelope = if selector % 2 == 0 { octets.to_vec() } else { with_payload(octets) };
    if let Ok(signed) = Signed::<Release>::from_json(&envelope) {
        assert_eq!(
            Signed::<Release>::from_json(&signed.to_json()).unwrap().unverified(),
            signed.unverified()
        );
    }
    let set = fixtures::set(
        [ProofAlg::RELEASE, ProofAlg::KEY_BINDING].map(|alg| Proof::new(alg, envelope.clone())),
    );
    let (policy, registry) =
        (Policy::signed_by([KEYS[0].public_key().handle()]), Registry::default());
    if let Ok(verified) =
        policy.verify(set, &Role::Main, &Context::new(&AgentsJson, &registry, UNIX_EPOCH))
    {
        assert_eq!(verified.release(), Some(RELEASE.unverified()));
    }
}

fn with_payload(statement: &[u8]) -> Vec<u8> {
    let mut envelope: serde_json::Value = serde_json::from_slice(&RELEASE.to_json()).unwrap();
    envelope["payload"] = data_encoding::BASE64.encode(statement).into();
    envelope.to_string().into()
}
