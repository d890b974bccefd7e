//! What may follow what: in a history's places, and in a stored folder.

use npamp_cc_doc::Proof;
use npamp_crypto::SigningKey;
use npamp_trust::*;

use crate::support::*;

#[test]
fn a_place_keeps_the_name_of_its_release_until_another_is_required() {
    let policy = trusting(&[&ed(1)]);
    let mut history = History::default();
    let mut admit = |place: &str, policy: &Policy, name| {
        let document = verify(policy, [release(name, 1, &[&ed(1)]).to_proof()]).unwrap();
        history.admit_at(&[place.into()], policy, &document)
    };
    admit("here", &policy, "one").unwrap();
    admit("there", &policy, "two").unwrap();
    assert!(matches!(admit("here", &policy, "two"), Err(Refusal::Renamed { .. })));

    admit("here", &policy.clone().release("two"), "two").unwrap();
    admit("here", &policy, "two").unwrap();
    assert!(matches!(admit("here", &policy, "one"), Err(Refusal::Renamed { .. })));
    assert!(matches!(admit("there", &policy, "one"), Err(Refusal::Renamed { .. })));
}

#[test]
fn raw_signatures_do_not_follow_a_release() {
    let policy = trusting(&[&ed(1)]);
    let raw = verify(&policy, [signature(&ed(1), "main")]).unwrap();
    let mut history = History::default();
    history.admit(&policy, &raw).unwrap();
    let released = verify(&policy, [release("n", 1, &[&ed(1)]).to_proof()]).unwrap();
    history.admit(&policy, &released).unwrap();
    assert!(matches!(history.admit(&policy, &raw), Err(Refusal::Unreleased(_))));
}

/// What a stored release of serial 9 counts as, where root 1 has bound the keys 2 and 3.
fn held_serial(signers: &[&SigningKey], stored: &[Proof], offered: &[Proof]) -> Option<u64> {
    let policy = trusting(&[&ed(1)]);
    let release = release("n", 9, signers);
    let mut held = HeldRelease::new(&policy, &release, release.to_json().into());
    for working in [2, 3].map(ed) {
        let mut binding = KeyBinding::draft(working.public_key(), at(500)..at(3000), None).unwrap();
        binding.sign(&ed(1)).unwrap();
        held.add_binding(&binding);
    }
    let stored = policy.revocations_with([&*set("", stored.to_vec())]);
    held.standing(&stored, &set("", offered.to_vec())).map(|standing| standing.serial)
}

#[test]
fn a_stored_release_counts_if_it_met_the_policy_and_is_lowered_if_it_needed_a_revoked_key() {
    let [root, stolen, owner, stranger] = [1, 2, 3, 4].map(ed);
    let revoked = [revocation(&root, &stolen, 5)];
    assert_eq!(held_serial(&[&owner], &[], &[]), Some(9));
    assert_eq!(held_serial(&[&stranger], &[], &[]), None);
    assert_eq!(held_serial(&[&stolen], &[], &revoked), Some(5));
    assert_eq!(held_serial(&[&stolen], &revoked, &[]), Some(5));
    assert_eq!(held_serial(&[&stolen, &owner], &[], &revoked), Some(5));
    assert_eq!(held_serial(&[&stolen, &owner], &revoked, &revoked), Some(9));
}
