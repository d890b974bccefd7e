//! Replays `conformance/corpus.json`. The README beside it describes its steps.

use std::collections::VecDeque;
use std::time::SystemTime;

use npamp_bridge::{Correlation, Encoded, Message, MessageKind, Report};
use npamp_cc_doc::*;
use npamp_crypto::{PublicKey, Registry};
use npamp_map_agents_json::AgentsJson;
use npamp_testkit::{hex, int};
use npamp_trust::{Context, Policy, Verdict};
use npamp_wire::{Channel, FrameType, Generation};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn every_recorded_exchange_replays() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../conformance/corpus.json");
    let corpus: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(corpus["agreement"], json!({ "binding_tag": tag().tag().0, "protocol_id": ID.0 }));
    let cases = corpus["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 38);
    for case in cases {
        println!("{}", case["name"]);
        replay(&corpus, case);
    }
}

fn replay(corpus: &Value, case: &Value) {
    let generation =
        Generation::from_alpn(format!("n-pamp/{}", case["generation"]).as_bytes()).unwrap();
    let served = Bundle::new(set(hex(&corpus["documents"]["manifest"]), &[]));
    let mut peer = Peer::on(generation, |_| {});
    let (mut frames, mut outcomes) = (VecDeque::<(Channel, Encoded)>::new(), VecDeque::new());

    for step in case["steps"].as_array().unwrap() {
        let (verb, step) = step.as_object().unwrap().iter().next().unwrap();
        let channel = || Channel(int(&step["channel"]));
        let correlation = || Correlation::new(&hex(&step["correlation"])).unwrap();
        let payload =
            || step["payload"].as_array().unwrap().iter().flat_map(hex).collect::<Vec<_>>();
        if ["pull", "push", "notify", "receive", "wait_seconds"].contains(&&verb[..]) {
            assert!(frames.is_empty() && outcomes.is_empty(), "{frames:?} {outcomes:?}");
        }
        match &verb[..] {
            "pull" => {
                let role = step["source"].as_str().map_or(Role::Main, |id| Role::Source(id.into()));
                let exchange = Exchange { channel: channel(), correlation: correlation() };
                peer.end.pull(exchange, ID, &Selector::new(None, role), Effect::ReadOnly).unwrap();
            }
            "push" => {
                let exchange = Exchange { channel: channel(), correlation: correlation() };
                peer.end.push(exchange, ID, served.main.clone()).unwrap();
            }
            "notify" => peer.end.notify(channel(), ID, served.main.clone()).unwrap(),
            "receive" => peer.end.handle_frame(
                channel(),
                FrameType(int(&step["frame_type"])),
                payload().into(),
                peer.now,
            ),
            "wait_seconds" => peer.wait(int(step)),
            "send" => {
                let (on, frame) = frames.pop_front().unwrap();
                assert_eq!((on, frame.frame_type.0), (channel(), int(&step["frame_type"])));
                assert_eq!(frame.to_payload(), payload());
            }
            "send_error" => {
                let (on, frame) = frames.pop_front().unwrap();
                let Message { envelope, body, .. } =
                    Message::decode(frame.frame_type, frame.to_payload(), generation).unwrap();
                assert_eq!(
                    (on, envelope.kind, envelope.correlation),
                    (channel(), MessageKind::Error, correlation())
                );
                assert!(
                    matches!(Report::decode(body), Report::Transport(code, _) if code.0 == step["code"])
                );
            }
            _ => assert_eq!(outcomes.pop_front().unwrap(), json!({ verb: step })),
        }

        for event in peer.events() {
            match event {
                Event::Requested(exchange, _, selector) => {
                    peer.end.serve(exchange, served.get(selector.role.as_ref()).cloned())
                }
                Event::Pushed(exchange, _, set) => {
                    outcomes.push_back(describe(corpus, &set));
                    peer.end.settle(exchange, Ok(()));
                }
                Event::Finished(_, Ok(Received::Set(set))) => {
                    outcomes.push_back(describe(corpus, &set))
                }
                Event::Finished(_, Err(Error::Remote(Report::Foreign(object)))) => {
                    outcomes.push_back(json!({ "foreign_error": format!("{object:x}") }));
                }
                Event::Finished(_, Err(error)) => {
                    outcomes.push_back(json!({ "fail": { "code": error.code().0, "unbound": error.unbound_proofs() } }));
                }
                event => assert!(matches!(event, Event::Refused(..)), "{event:?}"),
            }
        }
        frames.extend(std::iter::from_fn(|| peer.end.poll_transmit(usize::MAX, peer.now)));
    }
    assert!(
        frames.is_empty() && outcomes.is_empty() && peer.end.is_idle(),
        "{frames:?} {outcomes:?}"
    );
}

fn describe(corpus: &Value, set: &DocumentSet) -> Value {
    let registry = Registry::default();
    let context = Context::new(&AgentsJson, &registry, SystemTime::now());
    let verify = |policy: Policy| policy.verify(set.clone(), &Role::Main, &context);
    let names = |table: &str, wanted: &dyn Fn(Vec<u8>) -> bool| -> Vec<String> {
        corpus[table]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, value)| wanted(hex(value)))
            .map(|(name, _)| name.clone())
            .collect()
    };
    let verdicts = verify(Policy::digest_only()).unwrap().verdicts().to_vec();
    json!({ "present": {
        "document": names("documents", &|octets| *set.octets() == octets).first(),
        "doc_id": str::from_utf8(set.doc_id()).unwrap(),
        "media_type": set.media_type(),
        "proof_count": set.proofs().len(),
        "signed_by": names("public_keys", &|der| verify(Policy::signed_by([PublicKey::from_der(&der).unwrap()])).is_ok()),
        "unsupported": (0..verdicts.len()).filter(|&index| verdicts[index] == Verdict::Unsupported).collect::<Vec<_>>(),
    } })
}
