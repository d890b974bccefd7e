//! A stored folder is never replaced by an older release. Every release here has expired.

use npamp_cc_doc::{Bundle, Proof};
use npamp_crypto::ProofAlg;
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;
use npamp_trust::{Policy, Refusal};

use crate::support::*;

fn release(serial: u64, signers: &[u8]) -> Bundle {
    released(bundle("a", &serial.to_string()), "api", serial, signers)
}

fn trusting(seeds: &[u8]) -> Policy {
    Policy::signed_by(seeds.iter().map(|seed| key(*seed).public_key().clone()))
}

/// Whether `offered` takes the place of `held`, which must be the same for a mirror and a push.
fn replaces(held: &Bundle, offered: &Bundle, policy: &Policy) -> bool {
    let outcomes = [true, false].map(|is_mirror| {
        let dir = tempfile::tempdir().unwrap();
        Destination::new(dir.path(), &AgentsJson).replace(held).unwrap();
        let guarded = Destination::new(dir.path(), &AgentsJson).guarded_by(policy);
        let outcome =
            if is_mirror { guarded.replace(offered) } else { push(guarded, offered, "a main") };
        let expected = match &outcome {
            Ok(()) => offered,
            Err(Error::Untrusted(Refusal::Rollback { .. })) => held,
            Err(error) => panic!("{error}"),
        };
        assert_eq!(load(dir.path()).bundle.sources["a"].octets(), expected.sources["a"].octets());
        outcome.is_ok()
    });
    assert_eq!(outcomes[0], outcomes[1]);
    outcomes[0]
}

#[test]
fn only_a_lower_serial_of_the_same_name_is_refused() {
    let held = release(5, &[1]);
    let policy = trusting(&[1]);
    assert!(!replaces(&held, &release(4, &[1]), &policy));
    assert!(!replaces(&held, &release(4, &[9]), &policy));
    assert!(!replaces(&held, &release(4, &[1]), &policy.clone().release("api")));
    assert!(replaces(&held, &release(5, &[1, 2]), &policy));
    assert!(replaces(&held, &release(6, &[1]), &policy));
    assert!(replaces(&held, &released(bundle("a", "other"), "other", 1, &[1]), &policy));
    assert!(replaces(&held, &bundle("a", "no release"), &policy));
}

#[test]
fn the_held_release_counts_only_if_its_signatures_meet_the_policy() {
    let offered = release(4, &[1, 2]);
    let by_handle = Policy::signed_by([key(1).public_key().handle()]);
    for (signers, policy, counts) in [
        (&[][..], trusting(&[1]), false),
        (&[9], trusting(&[1]), false),
        (&[1], trusting(&[1, 2]), false),
        (&[1], trusting(&[1, 2]).threshold(1), true),
        (&[1, 2], trusting(&[1, 2]), true),
        (&[1], by_handle.clone(), true),
        (&[9], by_handle, false),
    ] {
        assert_eq!(
            replaces(&release(u64::MAX, signers), &offered, &policy),
            !counts,
            "{signers:?}"
        );
    }
    let unreadable = with_proofs(bundle("a", ""), &[Proof::new(ProofAlg::RELEASE, "{")]);
    assert!(replaces(&unreadable, &offered, &trusting(&[1])));
}

#[test]
fn a_working_key_counts_through_its_roots_binding_although_that_has_expired() {
    let by_handle = Policy::signed_by([key(1).public_key().handle()]);
    for policy in [trusting(&[1]), by_handle] {
        for (root, days, counts) in [(1, 10..20, true), (1, 90..200, true), (9, 10..20, false)] {
            let held = with_proofs(release(5, &[2]), &[binding(&key(root), &key(2), days)]);
            assert_eq!(replaces(&held, &release(4, &[1]), &policy), !counts, "root {root}");
        }
    }
}

#[test]
fn without_keys_only_the_same_signer_is_held_to_its_order() {
    let policy = Policy::digest_only();
    assert!(!replaces(&release(5, &[1]), &release(4, &[1, 2]), &policy));
    assert!(replaces(&release(5, &[9]), &release(4, &[1]), &policy));
    assert!(replaces(&release(5, &[]), &release(4, &[]), &policy));
}

#[test]
fn a_damaged_folder_still_refuses_and_says_which_serials() {
    let dir = tempfile::tempdir().unwrap();
    let policy = trusting(&[1]);
    let guarded = Destination::new(dir.path(), &AgentsJson).guarded_by(&policy);
    push(guarded, &release(4, &[1]), "a").unwrap();
    push(guarded, &release(5, &[1]), "a main").unwrap();
    std::fs::remove_file(dir.path().join("agents.json")).unwrap();
    let expected = Refusal::Rollback { name: "api".into(), seen: 5, found: 4 };
    for ids in ["a", "main"] {
        let outcome = push(guarded, &release(4, &[1]), ids);
        assert!(matches!(outcome, Err(Error::Untrusted(refusal)) if refusal == expected));
    }
    let impossible = trusting(&[]);
    let outcome = guarded.guarded_by(&impossible).replace(&release(4, &[1]));
    assert!(matches!(outcome, Err(Error::Untrusted(Refusal::Unsatisfiable { .. }))));
}
