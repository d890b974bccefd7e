//! What is left of a set for storing and serving on.

use npamp_cc_doc::{Proof, Role};
use npamp_crypto::{Digest, ProofAlg};
use npamp_trust::*;

use crate::support::*;

fn outside(count: u8) -> Vec<Proof> {
    (0..count).map(|n| Proof::new(ProofAlg(0x1234), vec![n])).collect()
}

/// The proofs that are kept, once it is shown that they give the same result again.
#[track_caller]
fn kept_at(policy: &Policy, octets: &str, proofs: &[Proof], now: u64) -> Vec<Proof> {
    let verified = verify_at(policy, set(octets, proofs.to_vec()), &Role::Main, now).unwrap();
    let again = verify_at(policy, verified.vouched_set(), &Role::Main, now).unwrap();
    assert_eq!(again.octets(), octets);
    assert_eq!(again.assurance(), verified.assurance());
    assert_eq!(again.signers(), verified.signers());
    assert_eq!(again.dropped_proofs(), 0);

    let kept = verified.vouched_set().proofs().to_vec();
    let dropped = proofs.iter().filter(|proof| !kept.contains(proof)).count();
    assert_eq!(verified.dropped_proofs(), dropped);
    kept
}

#[track_caller]
fn kept(policy: &Policy, proofs: &[Proof]) -> Vec<Proof> {
    kept_at(policy, "main", proofs, NOW)
}

#[test]
fn a_release_is_kept_only_if_a_trusted_key_vouches_for_it_and_it_lists_the_document() {
    let [key, working, stranger] = [1, 2, 3].map(ed);
    let policy = trusting(&[&key]);
    let stays = |octets, others: &[Proof], now| {
        let kept = kept_at(&policy, octets, &[&[signature(&key, octets)], others].concat(), now);
        kept.iter().any(|proof| proof.alg == ProofAlg::RELEASE)
    };
    let by = |key| release("n", 1, &[key]).to_proof();
    assert!(stays("main", &[by(&key)], NOW));
    assert!(stays("main", &[by(&working), binding_until(&key, &working, 3000)], NOW));
    assert!(!stays("main", &[by(&stranger)], 2000), "a stranger's expiry refuses nothing");

    assert!(!stays("main", &[by(&stranger)], NOW));
    assert!(!stays("main", &[release("n", 1, &[]).to_proof()], NOW));
    assert!(!stays("main", &[by(&working), binding_until(&key, &working, NOW)], NOW));
    assert!(!stays("main", &[by(&key), by(&stranger)], NOW));
    assert!(!stays("main", &[Proof::new(ProofAlg::RELEASE, "{")], NOW));
    assert!(!stays("other", &[by(&key)], NOW));
}

#[test]
fn second_signers_and_outside_proofs_outlast_junk() {
    let [root, working, other_root, other_working, second] = [1, 2, 3, 4, 5].map(ed);
    let bound = ed(6);
    let relied_on = [
        release("n", 1, &[&working, &other_working]).to_proof(),
        binding_until(&root, &working, 1500),
    ];
    let useful = [
        binding_until(&other_root, &other_working, 1500),
        signature(&second, "main"),
        Proof::public_key(second.public_key()),
        signature(&bound, "main"),
        binding_until(&other_root, &bound, 1500),
        Proof::content_digest(&Digest::sha256(b"main")),
    ];
    let mut idle =
        vec![Proof::public_key(ml(1).public_key()), binding_until(&second, &ml(1), 1500)];
    for alg in [ProofAlg::ED25519, ProofAlg::KEY_BINDING, ProofAlg::PUBLIC_KEY] {
        idle.push(Proof::new(alg, "junk"));
    }
    let proofs = [&idle[..], &outside(200), &useful, &relied_on].concat();

    assert_eq!(
        kept(&trusting(&[&root]), &proofs),
        [&outside(10)[..], &useful, &relied_on].concat()
    );
    // Without keys, both bindings are the release's.
    assert_eq!(
        kept(&Policy::digest_only(), &proofs),
        [&outside(11)[..], &useful, &relied_on].concat()
    );
    let few = [&idle[..], &outside(3), &useful, &relied_on].concat();
    assert_eq!(kept(&trusting(&[&root]), &few), few);
}

#[test]
fn junk_of_every_kind_is_bounded_and_displaces_nothing_that_was_relied_on() {
    let [root, working, stranger] = [1, 2, 3].map(ed);
    let binding = binding_until(&root, &working, 1500);
    let relied_on = [release("n", 1, &[&working]).to_proof(), binding.clone()];
    let kinds: [&dyn Fn(u8) -> Proof; 4] = [
        &|n| Proof::new(ProofAlg::ED25519, vec![n; 64]),
        &|n| Proof::public_key(ed(n).public_key()),
        &|n| binding_until(&stranger, &working, 3000 + u64::from(n)),
        &|n| Proof::new(binding.alg, [&binding.octets[..], &vec![b' '; n.into()]].concat()),
    ];
    for junk in kinds {
        let proofs: Vec<_> = (1..=60).map(junk).chain(relied_on.clone()).collect();
        assert_eq!(kept(&trusting(&[&root]), &proofs).len(), 2 + 16);
        assert!(kept(&Policy::digest_only(), &proofs).len() <= 1 + 16 + 16);
    }
}

#[test]
fn the_bindings_of_a_dropped_release_have_no_precedence() {
    let [key, stranger] = [ml(1), ed(2)];
    let strangers =
        [release("n", 1, &[&stranger]).to_proof(), binding_until(&stranger, &stranger, 1500)];
    let wanted = [outside(16), vec![signature(&key, "main")]].concat();
    assert_eq!(kept(&trusting(&[&key]), &[&strangers[..], &wanted].concat()), wanted);
}

#[test]
fn without_keys_a_release_is_kept_as_it_is() {
    let releases: Vec<_> = (0..50).map(|n| Proof::new(ProofAlg::RELEASE, vec![n])).collect();
    assert_eq!(kept(&Policy::digest_only(), &releases[..1]), releases[..1]);
    assert_eq!(kept(&Policy::digest_only(), &releases), releases[..2]);
}

#[test]
fn a_revocation_that_cannot_be_read_is_not_kept() {
    let proofs = [revocation(&ed(1), &ed(2), 1), Proof::new(ProofAlg::REVOCATION, "{}")];
    assert_eq!(kept(&Policy::digest_only(), &proofs), proofs[..1]);
}

#[test]
fn a_trusted_handle_keeps_its_key_when_the_proof_that_carried_it_goes() {
    let key = ed(1);
    let policy = Policy::signed_by([key.public_key().handle()]);
    let raw = signature(&key, "other");
    let released = release("n", 1, &[&key]).to_proof();
    assert_eq!(
        kept_at(&policy, "other", &[released.clone(), raw.clone()], NOW),
        [raw, Proof::public_key(key.public_key())]
    );
    // A release that stays still carries it.
    assert_eq!(kept(&policy, &[vec![released], outside(17)].concat()).len(), 1 + 16);
}

#[test]
fn a_bundle_counts_what_each_set_dropped() {
    let key = ed(1);
    let released = vec![release("n", 1, &[&key]).to_proof()];
    let padded = bundle(&[released.clone(), outside(200)].concat());
    let verified = verify_bundle(&trusting(&[&key]), padded.clone()).unwrap();
    assert_eq!(verified.vouched_bundle(), bundle(&[released, outside(16)].concat()));
    assert_eq!(verified.dropped_proofs(), 3 * 184);
    assert_eq!(*verified.bundle(), padded);
}
