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
