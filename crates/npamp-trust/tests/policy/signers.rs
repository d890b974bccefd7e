//! Who a verified document says has signed it, and until when.

use npamp_crypto::SigningKey;
use npamp_trust::*;

use crate::support::*;

#[track_caller]
fn assert_signer(verified: &Verified, trusted: &SigningKey, key: &SigningKey, end: Option<u64>) {
    let trusted = trusted.public_key().handle();
    let found: Vec<_> =
        verified.signers().iter().filter(|signer| signer.trusted == trusted).collect();
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].key, key.public_key().handle());
    assert_eq!(found[0].binding_expires, end.map(at));
}

#[test]
fn a_document_is_valid_until_the_release_or_the_binding_ends() {
    let [root, working] = [1, 2].map(ed);
    let policy = trusting(&[&root]);
    for (end, first) in [(1500, 1500), (3000, 2000)] {
        let proofs = [binding_until(&root, &working, end), release("n", 1, &[&working]).to_proof()];
        let verified = verify(&policy, proofs).unwrap();
        assert_signer(&verified, &root, &working, Some(end));
        assert_eq!(verified.valid_until(), Some(at(first)));
    }

    let raw = verify(&policy, [signature(&root, "main")]).unwrap();
    assert_signer(&raw, &root, &root, None);
    assert_eq!(raw.valid_until(), None);

    let unchecked = verify(&Policy::digest_only(), [release("n", 1, &[&root]).to_proof()]).unwrap();
    assert_eq!(unchecked.signers(), []);
    assert_eq!(unchecked.valid_until(), None);
}

#[test]
fn a_release_short_of_signers_limits_the_time_only_if_it_was_needed() {
    let [a, b] = [1, 2].map(ed);
    let policy = trusting(&[&a, &b]);
    let mut proofs = vec![release("n", 1, &[&a]).to_proof(), signature(&b, "main")];
    assert_eq!(verify(&policy, proofs.clone()).unwrap().valid_until(), Some(at(2000)));
    proofs.push(signature(&a, "main"));
    assert_eq!(verify(&policy, proofs).unwrap().valid_until(), None);
}

#[test]
fn the_signer_and_binding_that_last_longest_are_reported() {
    let [root, old, new, idle] = [1, 2, 3, 4].map(ed);
    let policy = trusting(&[&root]);
    let mut proofs = vec![
        binding_until(&root, &old, 1200),
        binding_until(&root, &new, 1100),
        binding_until(&root, &new, 1400),
        binding_until(&root, &idle, 1900),
        signature(&old, "main"),
        signature(&new, "main"),
    ];
    for _ in 0..proofs.len() {
        proofs.rotate_left(1);
        assert_signer(&verify(&policy, proofs.clone()).unwrap(), &root, &new, Some(1400));
    }
    proofs.push(signature(&root, "main"));
    assert_signer(&verify(&policy, proofs).unwrap(), &root, &root, None);
}

#[test]
fn a_shared_signer_goes_where_the_document_then_lasts_longest() {
    let [x, y, shared, brief, long] = [1, 2, 3, 4, 5].map(ed);
    for (a, b) in [(&x, &y), (&y, &x)] {
        let bindings = [
            binding_until(a, &shared, 1800),
            binding_until(b, &shared, 1900),
            binding_until(a, &brief, 1100),
            binding_until(b, &long, 1700),
        ];
        let signatures = [&shared, &brief, &long].map(|key| signature(key, "main"));
        let verified = verify(&trusting(&[a, b]), bindings.into_iter().chain(signatures)).unwrap();
        assert_signer(&verified, a, &shared, Some(1800));
        assert_signer(&verified, b, &long, Some(1700));
        assert_eq!(verified.valid_until(), Some(at(1700)));
    }
}

#[test]
fn a_bundle_is_valid_until_its_first_document_is_not() {
    let [root, working] = [1, 2].map(ed);
    let released = release("n", 1, &[&working]).to_proof();
    let mut bundle = bundle(&[released.clone(), binding_until(&root, &working, 1800)]);
    bundle.sources.insert("b".into(), set("b", [released, binding_until(&root, &working, 1300)]));
    let verified = verify_bundle(&trusting(&[&root]), bundle).unwrap();
    assert_eq!(verified.main().valid_until(), Some(at(1800)));
    assert_eq!(verified.valid_until(), Some(at(1300)));
}
