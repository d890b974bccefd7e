use std::sync::Arc;

use npamp_cc_doc::*;
use npamp_crypto::{DigestAlg, ProofAlg, Registry};

use crate::support::*;

const OF_ANY_KIND: ProofAlg = ProofAlg(0x7001);

fn with(set: &DocumentSet, proofs: &[&'static str]) -> Arc<DocumentSet> {
    let proofs = proofs.iter().map(|proof| Proof::new(OF_ANY_KIND, *proof));
    Arc::new(set.without_proofs().with_proofs(proofs).unwrap())
}

fn bundle(alg: DigestAlg) -> Bundle {
    let source = DocumentSet::new("source/a", "a/b", "source".into(), alg, &Registry::default());
    let mut bundle = Bundle::new(with(&set("main", &[]), &["main's own", "release", "binding"]));
    bundle.sources.insert("a".into(), with(&source.unwrap(), &["binding", "own", "release"]));
    bundle
}

/// The size of what was sent. What is restored from it must be the whole source.
fn sent(bundle: &Bundle, known: Known<'_>) -> u64 {
    let mut selector = Selector::new(None, Role::Source("a".into()));
    known.declare(&mut selector);
    let answer = bundle.select(&selector).unwrap();
    assert_eq!(known.restore(&answer, &Registry::default()).unwrap(), *bundle.sources["a"]);
    answer.size()
}

#[test]
fn only_what_the_consumer_has_is_left_out() {
    for alg in [DigestAlg::SHA256, DigestAlg::SHA3_512] {
        let bundle = bundle(alg);
        let [held, other] = ["source", "edited"].map(|octets| DocumentSet::file(octets.into()));
        let earlier_main = with(&bundle.main, &["main's own", "binding", "release"]);
        let whole = bundle.sources["a"].size();

        assert_eq!(sent(&bundle, Known::new(&bundle.main, None)), "sourceown11".len() as u64);
        assert_eq!(sent(&bundle, Known::new(&bundle.main, Some(&held))), "own11".len() as u64);
        assert_eq!(sent(&bundle, Known::new(&earlier_main, Some(&held))), whole - 6);
        assert_eq!(sent(&bundle, Known::new(&earlier_main, Some(&other))), whole);
    }
}

#[test]
fn a_stand_in_for_nothing_stays_a_proof_of_no_known_kind() {
    let bundle = bundle(DigestAlg::SHA256);
    let stand_ins = [&[3][..], &[], &[0, 0]].map(|octets| Proof::new(ProofAlg::HELD_PROOF, octets));
    let answer = DocumentSet::file("".into()).with_proofs(stand_ins).unwrap();
    let restored = Known::new(&bundle.main, None).restore(&answer, &Registry::default());
    assert_eq!(restored.unwrap(), answer);
}
