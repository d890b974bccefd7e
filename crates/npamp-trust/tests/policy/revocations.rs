use npamp_cc_doc::Proof;
use npamp_crypto::{ProofAlg, SigningKey};
use npamp_trust::*;

use crate::support::*;

fn revoked(key: &SigningKey) -> KeyFailure {
    KeyFailure::Revoked { key: key.public_key().handle() }
}

/// A release by `key`, which root 1 has bound.
fn released(serial: u64, key: &SigningKey, more: &[Proof]) -> Verified {
    let proofs = [release("n", serial, &[key]).to_proof(), binding_until(&ed(1), key, 3000)];
    verify(&trusting(&[&ed(1)]), proofs.into_iter().chain(more.to_vec())).unwrap()
}

/// `envelope`, without this member of its first signature.
fn without_hint(envelope: &[u8], member: &str) -> String {
    let mut envelope: serde_json::Value = serde_json::from_slice(envelope).unwrap();
    envelope["signatures"][0].as_object_mut().unwrap().remove(member).unwrap();
    envelope.to_string()
}

fn floor(history: &History, policy: &Policy, more: &[Proof]) -> u64 {
    match history.clone().admit(policy, &released(0, &ed(9), more)) {
        Err(Refusal::Rollback { seen, .. }) => seen,
        outcome => panic!("{outcome:?}"),
    }
}

#[test]
fn only_the_root_that_bound_a_key_revokes_it() {
    let [root, working, other] = [1, 2, 3].map(ed);
    let signed = |extra| [signature(&working, "main"), binding_until(&root, &working, 3000), extra];
    let policy = trusting(&[&root]);
    assert_eq!(failure(verify(&policy, signed(revocation(&root, &working, 1)))), revoked(&working));
    verify(&policy, signed(revocation(&root, &other, 1))).unwrap();
    verify(&policy, signed(revocation(&working, &root, 1))).unwrap();
    verify(&trusting(&[&root, &other]).threshold(1), signed(revocation(&other, &working, 1)))
        .unwrap();
}

#[test]
fn a_good_signer_beside_a_revoked_one_still_counts() {
    let [root, stolen, fresh] = [1, 2, 3].map(ed);
    let policy = trusting(&[&root]);
    let known = policy.revocations_with([&*set("", [revocation(&root, &stolen, 1)])]);
    let proofs = [
        release("n", 1, &[&stolen, &fresh]).to_proof(),
        binding_until(&root, &stolen, 9000),
        binding_until(&root, &fresh, 3000),
    ];
    let verified = verify(&policy.knowing(&known), proofs).unwrap();
    assert_eq!(verified.signers()[0].key, fresh.public_key().handle());
}

#[test]
fn one_source_s_revocation_holds_for_the_whole_bundle() {
    let [root, stolen] = [1, 2].map(ed);
    let mut bundle = bundle(&[signature(&stolen, "main"), binding_until(&root, &stolen, 3000)]);
    bundle.sources.clear();
    bundle
        .sources
        .insert("a".into(), set("a", [signature(&root, "a"), revocation(&root, &stolen, 1)]));
    let outcome = verify_bundle(&trusting(&[&root]), bundle).map(|all| all.main().clone());
    assert_eq!(failure(outcome), revoked(&stolen));
}

#[test]
fn junk_displaces_no_revocation_of_a_trusted_key() {
    let [root, stolen, stranger] = [1, 2, 3].map(ed);
    let genuine = revocation(&root, &stolen, 1);
    let junk = (0..100).map(|serial| revocation(&stranger, &stolen, serial));
    let proofs = junk.chain([genuine.clone(), signature(&root, "main")]);
    let kept = verify(&trusting(&[&root]), proofs).unwrap().vouched_set();
    assert!(kept.proofs().contains(&genuine));
    assert_eq!(kept.proofs().len(), 2 + 64);
}

#[test]
fn a_revocation_counts_whether_it_names_its_root_by_key_or_by_handle() {
    let [root, stolen] = [1, 2].map(ed);
    for absent in ["publicKey", "keyid"] {
        let envelope = without_hint(&revocation(&root, &stolen, 1).octets, absent);
        let proofs = [
            signature(&stolen, "main"),
            binding_until(&root, &stolen, 3000),
            Proof::new(ProofAlg::REVOCATION, envelope),
        ];
        assert_eq!(failure(verify(&trusting(&[&root]), proofs)), revoked(&stolen), "{absent}");
    }
}

#[test]
fn a_damaged_revocation_refuses_the_set() {
    let root = ed(1);
    let with = |proof| verify(&trusting(&[&root]), [signature(&root, "main"), proof]).unwrap_err();
    assert!(matches!(
        with(Proof::new(ProofAlg::REVOCATION, "{}")),
        Refusal::MalformedRevocation(_)
    ));

    let envelope = |serial| {
        serde_json::from_slice::<serde_json::Value>(&revocation(&root, &ed(2), serial).octets)
            .unwrap()
    };
    let mut altered = envelope(1);
    altered["payload"] = envelope(2)["payload"].clone();
    let altered = Proof::new(ProofAlg::REVOCATION, altered.to_string());
    assert_eq!(with(altered), Refusal::FalseRevocation(root.public_key().handle()));
}

#[test]
fn only_what_the_revoked_key_signed_is_lowered() {
    let [root, honest, stolen, idle] = [1, 2, 3, 4].map(ed);
    let policy = trusting(&[&root]);
    let mut history = History::default();
    history.admit(&policy, &released(50, &honest, &[])).unwrap();
    history.admit(&policy, &released(u64::MAX, &stolen, &[])).unwrap();
    let history = History::from_json(&history.to_json()).unwrap();

    assert_eq!(floor(&history, &policy, &[revocation(&root, &idle, 5)]), u64::MAX);
    assert_eq!(floor(&history, &policy, &[revocation(&root, &stolen, 70)]), 70);
    assert_eq!(floor(&history, &policy, &[revocation(&root, &stolen, 5)]), 50);
    let both = [revocation(&root, &stolen, 70), revocation(&root, &stolen, 60)];
    assert_eq!(floor(&history, &policy, &both), 60);
}

#[test]
fn a_history_remembers_a_revocation_and_an_old_one_lowers_nothing_new() {
    let [root, stolen, fresh] = [1, 2, 3].map(ed);
    let policy = trusting(&[&root]);
    let old = [revocation(&root, &stolen, 10)];
    let mut history = History::default();
    history.admit(&policy, &released(99, &fresh, &old)).unwrap();
    let mut history = History::from_json(&history.to_json()).unwrap();
    assert_eq!(floor(&history, &policy, &old), 99);
    let refusal = history.admit(&policy, &released(100, &stolen, &[])).unwrap_err();
    assert_eq!(
        refusal,
        Refusal::Revoked { root: root.public_key().handle(), failure: revoked(&stolen) }
    );
}

#[test]
fn a_serial_without_its_signer_is_lowered_until_it_is_seen_again() {
    let [root, honest, stolen] = [1, 2, 3].map(ed);
    let policy = trusting(&[&root]);
    let handle = root.public_key().handle();
    let json = format!(r#"{{"version":1,"serials":{{"{handle}":{{"agents.json":{{"n":99}}}}}}}}"#);
    let mut history = History::from_json(json.as_bytes()).unwrap();
    let revocation = [revocation(&root, &stolen, 10)];
    assert_eq!(floor(&history, &policy, &[]), 99);
    assert_eq!(floor(&history, &policy, &revocation), 10);
    history.admit(&policy, &released(99, &honest, &[])).unwrap();
    assert_eq!(floor(&history, &policy, &revocation), 99);
}

#[test]
fn a_serial_without_a_signer_counts_above_the_last_one_with_a_signer() {
    let [root, honest, stolen] = [1, 2, 3].map(ed);
    let policy = trusting(&[&root]);
    let having_seen = |serial| {
        let mut history = History::default();
        history.admit(&policy, &released(serial, &honest, &[])).unwrap();
        history
    };
    let history = with_serial_edited(&having_seen(50), 50, 99);
    assert_eq!(floor(&history, &policy, &[]), 99);
    assert_eq!(floor(&history, &policy, &[revocation(&root, &stolen, 10)]), 50);
}

#[test]
fn a_serial_that_two_signed_is_lowered_under_both() {
    let [root, stolen, second] = [1, 2, 3].map(ed);
    let policy = trusting(&[&root, &second]);
    let mut history = History::default();
    let theirs = [
        release("n", u64::MAX, &[&stolen, &second]).to_proof(),
        binding_until(&root, &stolen, 3000),
    ];
    history.admit(&policy, &verify(&policy, theirs).unwrap()).unwrap();
    let ours = [release("n", 11, &[&root, &second]).to_proof(), revocation(&root, &stolen, 10)];
    history.admit(&policy, &verify(&policy, ours).unwrap()).unwrap();
}

#[test]
fn a_scope_is_signed_with_its_type() {
    let [root, working] = [1, 2].map(ed);
    let mut scoped =
        KeyBinding::draft(working.public_key(), at(0)..at(3000), Some(["a".into()].into()))
            .unwrap();
    scoped.sign(&root).unwrap();
    let policy = trusting(&[&root]);
    let with = |name, binding| verify(&policy, [release(name, 1, &[&working]).to_proof(), binding]);
    with("a", scoped.to_proof()).unwrap();
    assert!(matches!(failure(with("b", scoped.to_proof())), KeyFailure::OutOfScope { .. }));

    let relabelled = String::from_utf8(scoped.to_json()).unwrap().replace("scoped-", "");
    assert!(with("b", Proof::new(ProofAlg::KEY_BINDING, relabelled)).is_err());
    let nothing = KeyBinding::draft(working.public_key(), at(0)..at(1), Some([].into()));
    assert_eq!(nothing.unwrap_err(), FormatError::Scope(256));
}

#[test]
fn a_scope_has_at_most_256_names() {
    let draft = |count: u32| {
        let names = (0..count).map(|name| name.to_string()).collect();
        KeyBinding::draft(ed(2).public_key(), at(0)..at(1), Some(names))
    };
    draft(256).unwrap();
    assert_eq!(draft(257).unwrap_err(), FormatError::Scope(256));
}

/// `envelope`, with the signatures of `other`.
fn forged<T: Statement>(envelope: &[u8], other: &[u8]) -> Signed<T> {
    let [mut envelope, other] =
        [envelope, other].map(|json| serde_json::from_slice::<serde_json::Value>(json).unwrap());
    envelope["signatures"] = other["signatures"].clone();
    Signed::from_json(envelope.to_string().as_bytes()).unwrap()
}

fn known(proof: &Proof) -> Revocations {
    Revocations::signed_in([&Signed::from_json(&proof.octets).unwrap()])
}

#[test]
fn an_envelope_counts_only_for_the_root_that_signed_it() {
    let [root, stolen, other] = [1, 2, 3].map(ed);
    let [first, second] = [1, 2].map(|serial| revocation(&root, &stolen, serial));
    assert!(Revocations::signed_in([&forged(&first.octets, &second.octets)]).is_empty());
    assert_eq!(known(&first).by([root.public_key().handle()]), known(&first));
    assert!(known(&first).by([other.public_key().handle()]).is_empty());
}

#[test]
fn what_is_learnt_is_new_once_and_reads_back() {
    let [root, stolen, lost] = [1, 2, 3].map(ed);
    let [first, second] = [&stolen, &lost].map(|key| known(&revocation(&root, key, 5)));
    let mut both = first.clone();
    assert!(both.learn(&second));
    assert!(!both.learn(&first));
    assert_eq!(both.besides(&first), second);
    assert_eq!(Revocations::from_json(&both.to_json()).unwrap(), both);

    let counted = |serial| both.counted_serial(&release("n", serial, &[&stolen]), &[]);
    assert_eq!([counted(3), counted(9)], [3, 5]);
}

#[test]
fn a_release_is_capped_only_by_a_key_that_did_sign_it() {
    let [root, stolen, other] = [1, 2, 3].map(ed);
    let binding = binding_until(&root, &stolen, 3000).octets;
    let bindings = [Signed::from_json(&binding).unwrap()];
    let unnamed = without_hint(&release("n", 9, &[&stolen]).to_json(), "publicKey");
    let unnamed = Signed::from_json(unnamed.as_bytes()).unwrap();

    for revoked in [&stolen, &root] {
        let revocations = known(&revocation(&root, revoked, 5));
        assert_eq!(revocations.cap_of(&unnamed, &bindings), Some(5));
        assert_eq!(revocations.cap_of(&release("n", 9, &[&other]), &bindings), None);
    }
    let false_binding = forged(&binding, &binding_until(&root, &other, 3000).octets);
    assert_eq!(known(&revocation(&root, &root, 5)).cap_of(&unnamed, &[false_binding]), None);
}

#[test]
fn a_root_that_revokes_itself_stops_its_working_keys() {
    let [root, working] = [1, 2].map(ed);
    let proofs = [
        signature(&working, "main"),
        binding_until(&root, &working, 3000),
        revocation(&root, &root, 1),
    ];
    assert_eq!(failure(verify(&trusting(&[&root]), proofs)), KeyFailure::RevokedItself);
}

#[test]
fn a_thief_s_many_releases_push_out_no_honest_serial() {
    let [root, honest, stolen] = [1, 2, 3].map(ed);
    let policy = trusting(&[&root]);
    let mut history = History::default();
    history.admit(&policy, &released(50, &honest, &[])).unwrap();
    for serial in 100..110 {
        history.admit(&policy, &released(serial, &stolen, &[])).unwrap();
    }
    assert_eq!(floor(&history, &policy, &[revocation(&root, &stolen, 5)]), 50);
}

#[test]
fn another_publisher_s_revocation_lowers_nothing() {
    let [root, stranger] = [1, 2].map(ed);
    let handle = root.public_key().handle();
    let json = format!(r#"{{"version":1,"serials":{{"{handle}":{{"agents.json":{{"n":99}}}}}}}}"#);
    let mut history = History::from_json(json.as_bytes()).unwrap();
    history.learn(&known(&revocation(&stranger, &root, 1)));
    assert_eq!(floor(&history, &trusting(&[&root]), &[]), 99);
}

#[test]
fn a_serial_that_was_edited_down_does_not_come_back() {
    let [root, first, stolen] = [1, 2, 3].map(ed);
    let policy = trusting(&[&root]);
    let mut history = History::default();
    history.admit(&policy, &released(u64::MAX, &first, &[])).unwrap();
    let mut edited = with_serial_edited(&history, u64::MAX, 5);
    for serial in [6, 1000] {
        edited.admit(&policy, &released(serial, &stolen, &[])).unwrap();
    }
    assert_eq!(floor(&edited, &policy, &[revocation(&root, &stolen, 10)]), 10);
}

/// It changes the highest serial, and leaves who signed what.
fn with_serial_edited(history: &History, from: u64, to: u64) -> History {
    let mut json: serde_json::Value = serde_json::from_slice(&history.to_json()).unwrap();
    let serials = json["serials"].to_string().replace(&format!(":{from}"), &format!(":{to}"));
    json["serials"] = serde_json::from_str(&serials).unwrap();
    History::from_json(json.to_string().as_bytes()).unwrap()
}
