use std::collections::{BTreeMap, VecDeque};
use std::time::SystemTime;

use npamp_bridge::MessageKind::{Response, StreamData, StreamEnd};
use npamp_cc_doc::*;
use npamp_crypto::{KeyAlg, ProofAlg, Registry};
use npamp_map_agents_json::AgentsJson;
use npamp_trust::{Context, Policy};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::support::*;

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Merges queues in the order that `picks` gives, keeping each one's own order.
fn interleave<T>(mut queues: Vec<VecDeque<T>>, picks: &[Index]) -> Vec<T> {
    let next = |pick: &Index| {
        queues.retain(|queue| !queue.is_empty());
        let at = (!queues.is_empty()).then(|| pick.index(queues.len()))?;
        queues[at].pop_front()
    };
    picks.iter().cycle().map_while(next).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_chunking_and_interleaving_gives_the_same_verdicts(
        sets in vec((vec((vec(any::<u8>(), 1..60), 0..20usize), 1..5), any::<bool>()), 1..6),
        picks in vec(any::<Index>(), 1..50),
    ) {
        let (mut peer, mut expected, mut exchanges) = (Peer::new(), BTreeMap::new(), Vec::new());
        for (n, (mut pieces, altered)) in (1..).zip(sets) {
            pieces.iter_mut().zip(0..).for_each(|((octets, _), unique)| octets[0] = unique);
            let proofs: Vec<_> = pieces[1..].iter().map(|(octets, _)| &octets[..]).collect();
            let set = set(pieces[0].0.clone(), &proofs);
            pieces[0].0[0] ^= u8::from(altered);

            let chunks = pieces.iter().zip(0u8..).map(|((octets, chunk_len), index)| {
                let which = index.checked_sub(1).map_or(Part::Document, |index| Part::Proof(index, ProofAlg::ED25519));
                let (kind, len) = if *chunk_len == 0 { (Response, octets.len()) } else { (StreamData, *chunk_len) };
                octets.chunks(len).map(|chunk| part(kind, n, &binding(&set, which), chunk)).collect()
            });
            let mut frames = interleave(chunks.collect(), &picks);
            if let Some(last) = frames.iter_mut().rfind(|frame| frame.envelope.kind == StreamData) {
                last.envelope = last.envelope.reply(StreamEnd);
            }
            exchanges.push(frames.into());
            expected.insert(exchange(n), if altered { Err(ErrorCode::DIGEST_MISMATCH) } else { Ok(DocumentSet::clone(&set)) });
            peer = peer.pulling(n);
        }
        interleave(exchanges, &picks).into_iter().for_each(|frame| peer.feed(frame));
        let verdicts = peer.events().into_iter().map(|event| match event {
            Event::Finished(exchange, Ok(Received::Set(set))) => (exchange, Ok(set)),
            Event::Finished(exchange, Err(error)) => (exchange, Err(error.code())),
            event => panic!("{event:?}"),
        });
        prop_assert_eq!(verdicts.collect::<BTreeMap<_, _>>(), expected);
    }

    #[test]
    fn one_altered_octet_is_never_verified(
        document in vec(any::<u8>(), 1..200), target in 0..5usize, at: Index, flip in 1..=255u8,
    ) {
        let keys = [KeyAlg::Ed25519, KeyAlg::MlDsa87].map(key);
        let proofs = keys.each_ref().map(|key| Proof::signature(key, &document).unwrap());
        let verifies = |[document, ed, ml, digest]: &[Vec<u8>; 4]| {
            let set = DocumentSet::clone(&set(document.clone(), &[])).with_proofs(proofs.clone()).unwrap();
            let parts = [(Part::Document, document), (Part::Proof(0, proofs[0].alg), ed), (Part::Proof(1, proofs[1].alg), ml)];
            let assembled = assemble(parts.map(|(which, octets)| {
                let mut binding = binding(&set, which);
                binding.digest = digest.clone().into();
                part(Response, 1, &binding, octets)
            }));
            let (policy, registry) = (Policy::signed_by(keys.iter().map(|key| key.public_key().clone())), Registry::default());
            let context = Context::new(&AgentsJson, &registry, SystemTime::now());
            assembled.is_ok_and(|set| policy.verify(set.unwrap(), &Role::Main, &context).is_ok())
        };
        let digest = |octets: &[u8]| npamp_crypto::Digest::sha256(octets).octets().to_vec();
        let mut fields = [document.clone(), proofs[0].octets.to_vec(), proofs[1].octets.to_vec(), digest(&document)];
        prop_assert!(verifies(&fields));
        *at.get_mut(&mut fields[target % 4]) ^= flip;
        // The fifth case alters the document, and declares a digest to match.
        if target == 4 {
            fields[3] = digest(&fields[0]);
        }
        prop_assert!(!verifies(&fields));
    }
}
