//! A compressed payload gives a bounded plaintext or an error, and what we compress comes back whole.

use std::sync::Arc;
use std::time::Instant;

use npamp_bridge::{Effect, Encoded, MessageKind};
use npamp_cc_doc::{
    Config, Delivery, DocumentSet, Effort, Emitter, Endpoint, Event, Exchange, Proof, Received,
    Role, Selector, decompress,
};
use npamp_crypto::{Digest, ProofAlg};
use npamp_wire::{Channel, Generation};

use crate::fixtures::{self, ID, KEYS};
use crate::parsers::assert_text;

/// The input is the payload of a frame with COMP, and then a document to send.
pub fn compressed(input: &[u8]) {
    match decompress(input) {
        Ok(plain) => assert!(plain.len() <= (4 << 20) + 4096),
        Err(fault) => assert_text(&fault.to_string()),
    }
    let mut frame = frames(DocumentSet::file(Default::default())).remove(0);
    frame.frame_type = MessageKind::StreamEnd.frame_type();
    (frame.head, frame.body, frame.compressed) = (input.into(), Default::default(), true);
    if let Some(set) = received(vec![frame]) {
        assert!(set.size() <= SET_SIZE);
        assert_eq!(set.sha256(), Digest::sha256(set.octets()));
    }

    let document = &input[..input.len().min(SET_SIZE as usize / 4)];
    let proof = Proof::new(ProofAlg::RELEASE, document.to_vec());
    let set = DocumentSet::file(document.repeat(3).into()).with_proofs([proof]).unwrap();
    assert_eq!(received(frames(set.clone())), Some(set));
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let documents = [fixtures::RELEASE.to_json().repeat(2), vec![b' '; 1 << 20]];
    let frames = documents.into_iter().flat_map(|octets| frames(DocumentSet::file(octets.into())));
    frames.map(|frame| frame.to_payload().into()).collect()
}

fn frames(set: DocumentSet) -> Vec<Encoded> {
    set.compress(Effort::Quick);
    let (tag, request) = (Some(fixtures::tag()), fixtures::request(1, ""));
    let emitter = Emitter::new(Arc::new(set), tag, request, Delivery::Reply, 512, Generation::V3);
    emitter.unwrap().compressed().collect()
}

/// What a consumer that asked for compression makes of `frames`.
fn received(frames: Vec<Encoded>) -> Option<DocumentSet> {
    let mut config = Config::default();
    config.routes.push(fixtures::route());
    config.limits.set_size = SET_SIZE;
    let (peer, now) = (KEYS[0].public_key().handle(), Instant::now());
    let mut end = Endpoint::new(Arc::new(config), Generation::V3, peer).with_compression(true);
    let exchange = Exchange { channel: Channel::BRIDGE, correlation: [1; 16].into() };
    end.pull(exchange, ID, &Selector::new(None, Role::Main), Effect::ReadOnly).unwrap();
    end.poll_transmit(usize::MAX, now).unwrap();
    for frame in frames {
        let payload = frame.to_payload();
        if frame.compressed {
            end.handle_compressed(Channel::BRIDGE, frame.frame_type, &payload, now).ok()?;
        } else {
            end.handle_frame(Channel::BRIDGE, frame.frame_type, payload, now);
        }
    }
    match end.poll_event()? {
        Event::Finished(_, Ok(Received::Set(set))) => Some(set),
        _ => None,
    }
}

const SET_SIZE: u64 = 64 << 10;
