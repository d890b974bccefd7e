//! Bundles whose raw signatures meet the policy, whatever release they carry.

use npamp_cc_doc::{Bundle, Proof, Role};
use npamp_crypto::{ProofAlg, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_trust::*;

use crate::support::*;

/// As [`bundle`], with `key`'s raw signature on each document, and other proofs on the main one.
fn signed_bundle(key: &SigningKey, on_main: &[Proof], on_sources: &[Proof]) -> Bundle {
    let signed =
        |octets, proofs: &[Proof]| set(octets, [&[signature(key, octets)], proofs].concat());
    let mut bundle = Bundle::new(signed("main", on_main));
    bundle.sources.extend(["a", "b"].map(|id| (id.to_owned(), signed(id, on_sources))));
    bundle
}

#[test]
fn a_strangers_release_does_not_say_which_sources_belong() {
    let key = ed(1);
    let strangers = [release("mail", 1, &[&ed(2)]).to_proof()];
    let mut bundle = signed_bundle(&key, &strangers, &[]);
    bundle.sources.remove("b");
    bundle.sources.insert("c".into(), set("c", [signature(&key, "c")]));
    let verified = verify_bundle(&trusting(&[&key]), bundle.clone()).unwrap();
    assert_eq!(verified.documents().count(), 3);
    assert_eq!(verified.vouched_bundle().main.proofs(), [signature(&key, "main")]);
    assert_eq!(verified.vouched_bundle().sources, bundle.sources);
    assert_eq!(verified.dropped_proofs(), 1);
    // Without keys, nobody is a stranger.
    assert_eq!(
        verify_bundle(&Policy::digest_only(), bundle).unwrap_err(),
        Refusal::NotListed(source("c"))
    );
}

#[test]
fn a_copy_of_the_release_without_its_signatures_is_another_release() {
    let key = ed(1);
    let genuine = [release("mail", 1, &[&key]).to_proof()];
    let stripped = [release("mail", 1, &[&ed(2)]).to_proof()];
    for bundle in [
        signed_bundle(&key, &stripped, &genuine),
        signed_bundle(&key, &genuine, &stripped),
        signed_bundle(&key, &[], &genuine),
    ] {
        let outcome = verify_bundle(&trusting(&[&key]), bundle);
        assert_eq!(outcome.unwrap_err(), Refusal::MixedRelease("a".into()));
    }
}

#[test]
fn a_release_short_of_signers_still_refuses_what_it_does_not_list() {
    let [a, b] = [1, 2].map(ed);
    let policy = trusting(&[&a, &b]);
    let by_a = [release("mail", 1, &[&a]).to_proof()];
    let by_both = [release("mail", 1, &[&a, &b]).to_proof()];

    let mut bundle = signed_bundle(&b, &by_a, &by_a);
    assert_eq!(verify_bundle(&policy, bundle.clone()).unwrap().vouched_bundle(), bundle);
    bundle.sources.remove("b");
    assert_eq!(verify_bundle(&policy, bundle).unwrap_err(), Refusal::Missing(source("b")));

    let mixed = Refusal::MixedRelease("a".into());
    assert_eq!(verify_bundle(&policy, signed_bundle(&b, &by_both, &by_a)).unwrap_err(), mixed);
    let outcome = verify_bundle(&trusting(&[&b]), signed_bundle(&b, &[], &by_both));
    assert_eq!(outcome.unwrap_err(), mixed);
    let outcome = verify_bundle(&Policy::digest_only(), signed_bundle(&b, &[], &by_both));
    assert_eq!(outcome.unwrap_err(), mixed);
}

#[test]
fn a_malformed_release_is_refused_in_any_set() {
    let key = ed(1);
    let malformed = [Proof::new(ProofAlg::RELEASE, "{")];
    for bundle in [signed_bundle(&key, &malformed, &[]), signed_bundle(&key, &[], &malformed)] {
        let outcome = verify_bundle(&trusting(&[&key]), bundle);
        assert!(matches!(outcome, Err(Refusal::MalformedRelease(FormatError::Json(_)))));
    }
}

#[test]
fn source_ids_come_from_a_release_only_if_it_met_the_policy() {
    let [a, b] = [1, 2].map(ed);
    let manifest = r#"{"sources": [{"id": "z"}, {"id": ""}, {"id": "y"}, {"id": "z"}]}"#;
    let mut listed = bundle(&[]);
    listed.main = set(manifest, []);
    let mut by_a = Release::draft(&AgentsJson, &listed, "mail", 1, at(2000)).unwrap();
    by_a.sign(&a).unwrap();

    let ids = |policy: Policy, proofs: &[Proof]| {
        let verified = verify_at(&policy, set(manifest, proofs.to_vec()), &Role::Main, NOW);
        verified.unwrap().source_ids(&AgentsJson)
    };
    let proofs = [by_a.to_proof(), signature(&b, manifest)];
    assert_eq!(ids(trusting(&[&a]), &proofs), ["a", "b"]);
    assert_eq!(ids(Policy::digest_only(), &proofs), ["a", "b"]);
    assert_eq!(ids(trusting(&[&b]), &proofs), ["y", "z"]);
    assert_eq!(ids(trusting(&[&a, &b]), &proofs), ["y", "z"]);
    assert_eq!(ids(Policy::digest_only(), &[]), ["y", "z"]);
    assert!(verify(&Policy::digest_only(), []).unwrap().source_ids(&AgentsJson).is_empty());
}
