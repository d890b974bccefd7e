use data_encoding::BASE64;
use npamp_cc_doc::{Proof, Role};
use npamp_crypto::{KeyAlg, ProofAlg, SigningKey};
use npamp_trust::*;

use crate::support::*;

fn binding(root: &SigningKey, working: &SigningKey) -> Proof {
    binding_until(root, working, 1500)
}

#[test]
fn a_working_key_signs_for_its_root_during_the_period() {
    let (root, working) = (ml(1), ml(2));
    let key = working.public_key().handle();
    for policy in [trusting(&[&root]), Policy::signed_by([root.public_key().handle()])] {
        for proof in [signature(&working, "main"), release("n", 1, &[&working]).to_proof()] {
            let check = |now| {
                verify_at(
                    &policy,
                    set("main", [binding(&root, &working), proof.clone()]),
                    &Role::Main,
                    now,
                )
            };
            assert_eq!(check(500).unwrap().vouched_by(), [root.public_key().handle()]);
            assert_eq!(check(1499).unwrap().verdicts(), [Verdict::Valid; 2]);
            assert_eq!(failure(check(499)), KeyFailure::BindingNotYetValid { key, at: at(500) });
            assert_eq!(failure(check(1500)), KeyFailure::BindingExpired { key, at: at(1500) });
        }
    }
}

#[test]
fn only_the_root_binds() {
    let [root, working, stranger] = [1, 2, 3].map(ed);
    let (policy, signed) = (trusting(&[&root]), signature(&stranger, "main"));
    for bindings in [
        vec![binding(&stranger, &stranger)],
        vec![binding(&stranger, &root)],
        vec![binding(&root, &working), binding(&working, &stranger)],
        vec![Proof::new(ProofAlg::KEY_BINDING, release("n", 1, &[&root]).to_json())],
    ] {
        let outcome = verify(&policy, bindings.into_iter().chain([signed.clone()]));
        assert_eq!(failure(outcome), KeyFailure::BadSignature(KeyAlg::Ed25519));
    }
}

#[test]
fn one_signer_counts_for_one_root() {
    let [a, b, shared, own] = [1, 2, 3, 4].map(ed);
    let policy = trusting(&[&a, &b]);
    let proofs = [binding(&a, &shared), binding(&b, &shared), signature(&shared, "main")];
    assert_eq!(failure(verify(&policy, proofs.clone())), KeyFailure::SharedSigner);
    assert_eq!(
        failure(verify(&policy, [binding(&a, &b), signature(&b, "main")])),
        KeyFailure::SharedSigner
    );
    // Whichever root has a second signer gives the shared one up.
    for root in [&a, &b] {
        assert!(
            verify(
                &policy,
                proofs.iter().cloned().chain([binding(root, &own), signature(&own, "main")])
            )
            .is_ok()
        );
    }
}

#[test]
fn junk_bindings_are_passed_over_or_the_limit_is_named() {
    let [root, working, stranger] = [1, 2, 3].map(ed);
    let policy = trusting(&[&root]);
    let genuine = [binding(&root, &working), signature(&working, "main")];
    let junk = |n: u64| binding_until(&stranger, &working, 3000 + n);
    assert!(verify(&policy, (0..250).map(junk).chain(genuine.clone())).is_ok());

    let posing = |n| {
        let json = String::from_utf8(junk(n).octets.to_vec()).unwrap();
        let [from, to] = [&stranger, &root].map(|key| BASE64.encode(&key.public_key().to_der()));
        Proof::new(ProofAlg::KEY_BINDING, json.replace(&from, &to))
    };
    assert!(verify(&policy, (0..31).map(posing).chain(genuine.clone())).is_ok());
    let outcome = verify(&policy, (0..32).map(posing).chain(genuine));
    assert_eq!(failure(outcome), KeyFailure::TooManyBindings(32));
    assert!(verify(&policy, (0..250).map(posing).chain([signature(&root, "main")])).is_ok());
}

#[test]
fn bindings_that_many_roots_signed_do_not_reach_the_limit() {
    let roots: Vec<_> = (10..26).map(ed).collect();
    let working = ed(2);
    let renewals = (1101..=1104).map(|end| {
        let mut binding = KeyBinding::draft(working.public_key(), at(500)..at(end), None).unwrap();
        roots.iter().for_each(|root| binding.sign(root).unwrap());
        binding.to_proof()
    });
    let verified = verify(&trusting(&[&roots[15]]), renewals.chain([signature(&working, "main")]));
    assert_eq!(verified.unwrap().valid_until(), Some(at(1104)));
}

#[test]
fn a_signature_that_held_for_one_binding_or_root_holds_for_no_other() {
    let [root, other_root, working, thief] = [1, 2, 3, 4].map(ed);
    let json = |proof: Proof| serde_json::from_slice::<serde_json::Value>(&proof.octets).unwrap();
    let genuine = binding(&root, &working);
    let mut forged = json(binding(&thief, &thief));
    forged["signatures"] = json(genuine.clone())["signatures"].take();
    let forged = Proof::new(ProofAlg::KEY_BINDING, forged.to_string());
    let outcome = verify(&trusting(&[&root]), [genuine.clone(), forged, signature(&thief, "main")]);
    assert_eq!(failure(outcome), KeyFailure::BadSignature(KeyAlg::Ed25519));

    for (signer, idle) in [(&root, &other_root), (&other_root, &root)] {
        let proofs = [binding(signer, &working), signature(&working, "main")];
        let outcome = verify(&trusting(&[signer, idle]), proofs);
        assert_eq!(failure(outcome), KeyFailure::BadSignature(KeyAlg::Ed25519));
    }
}
