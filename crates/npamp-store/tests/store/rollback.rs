//! A stored folder is never replaced by an older release. Every release here has expired.

use npamp_cc_doc::{Bundle, Proof};
use npamp_crypto::ProofAlg;
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;
use npamp_trust::{KeyBinding, Policy, Refusal, Signed};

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
            Err(Error::Untrusted(
                Refusal::Rollback { .. } | Refusal::Renamed { .. } | Refusal::Unreleased(_),
            )) => held,
            Err(error) => panic!("{error}"),
        };
        assert_eq!(load(dir.path()).bundle.sources["a"].octets(), expected.sources["a"].octets());
        outcome.is_ok()
    });
    assert_eq!(outcomes[0], outcomes[1]);
    outcomes[0]
}

#[test]
fn a_lower_serial_another_name_or_no_release_is_refused() {
    let held = release(5, &[1]);
    let policy = trusting(&[1]);
    assert!(!replaces(&held, &release(4, &[1]), &policy));
    assert!(!replaces(&held, &release(4, &[9]), &policy));
    assert!(!replaces(&held, &release(4, &[1]), &policy.clone().release("api")));
    assert!(replaces(&held, &release(5, &[1, 2]), &policy));
    assert!(replaces(&held, &release(6, &[1]), &policy));
    let other = released(bundle("a", "other"), "other", 9, &[1]);
    assert!(replaces(&held, &other, &policy.clone().release("other")));
    for policy in [policy, Policy::digest_only()] {
        assert!(!replaces(&held, &other, &policy));
        assert!(!replaces(&held, &bundle("a", "no release"), &policy));
    }
    assert!(
        replaces(&held, &bundle("a", "no release"), &trusting(&[9])),
        "a stranger's counts for nothing"
    );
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

#[test]
fn a_strangers_keys_and_bindings_neither_lock_the_folder_nor_unlock_it() {
    for (signer, counts) in [(9, false), (2, true)] {
        let dir = tempfile::tempdir().unwrap();
        let destination = Destination::new(dir.path(), &AgentsJson);
        destination.replace(&release(u64::MAX, &[signer])).unwrap();
        let real = binding(&key(1), &key(2), 0..9).octets;
        write(dir.path(), "huge.binding.json", vec![b' '; 2 << 20]);
        write(dir.path(), "huge.pub.pem", vec![b' '; 2 << 20]);
        for seed in 0..=255 {
            let mut copy = Signed::<KeyBinding>::from_json(&real).unwrap();
            copy.sign(&key(seed)).unwrap();
            write(dir.path(), &format!("copy{seed}.binding.json"), copy.to_json());
            let junk = binding(&key(9), &key(9), 0..u64::from(seed) + 1);
            write(dir.path(), &format!("junk{seed}.binding.json"), junk.octets);
            write(dir.path(), &format!("{seed}.pub.pem"), key(seed).public_key().to_pem());
        }
        match destination.guarded_by(&trusting(&[1])).replace(&release(4, &[1])) {
            Ok(()) => assert!(!counts),
            Err(Error::Untrusted(Refusal::Rollback { .. })) => assert!(counts),
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn a_root_that_is_trusted_by_handle_may_have_its_key_in_a_file() {
    // As another tool writes envelopes: without the signer's key inside.
    let stripped = |proof: &Proof| {
        let json = String::from_utf8_lossy(&proof.octets).replace("publicKey", "unknown");
        Proof::new(proof.alg, json)
    };
    let proofs =
        [stripped(&release(5, &[2]).main.proofs()[0]), stripped(&binding(&key(1), &key(2), 0..9))];
    let held = with_proofs(bundle("a", "5"), &proofs);
    assert!(!replaces(&held, &release(4, &[1]), &trusting(&[1])));
    let held = with_proofs(held, &[Proof::public_key(key(1).public_key())]);
    let by_handle = Policy::signed_by([key(1).public_key().handle()]);
    assert!(!replaces(&held, &release(4, &[1]), &by_handle));
}
