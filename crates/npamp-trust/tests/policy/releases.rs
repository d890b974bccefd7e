use npamp_cc_doc::{Bundle, Mapping, Proof, Role};
use npamp_crypto::{KeyAlg, ProofAlg, Registry};
use npamp_map_agents_json::AgentsJson;
use npamp_trust::*;

use crate::support::*;

#[test]
fn a_release_fixes_the_name_the_roles_and_the_time() {
    let key = ed(1);
    let (policy, proof) =
        (trusting(&[&key]).release("mail"), release("mail", 5, &[&key]).to_proof());
    let check =
        |octets, role: Role, now| verify_at(&policy, set(octets, [proof.clone()]), &role, now);

    let verified = check("a", source("a"), 1999).unwrap();
    let found = verified.release().unwrap();
    assert_eq!((found.name(), found.serial(), found.expires()), ("mail", 5, at(2000)));
    assert_eq!(
        (verified.verdicts(), verified.vouched_by()),
        (&[Verdict::Valid][..], &[key.public_key().handle()][..])
    );

    assert_eq!(
        check("a", source("a"), 2000).unwrap_err(),
        Refusal::Expired { name: "mail".into(), at: at(2000) }
    );
    assert_eq!(
        check("b", source("a"), NOW).unwrap_err(),
        Refusal::WrongRole { expected: source("a"), found: source("b") }
    );
    assert_eq!(
        check("a", Role::Main, NOW).unwrap_err(),
        Refusal::WrongRole { expected: Role::Main, found: source("a") }
    );
    assert!(matches!(check("old", source("a"), NOW), Err(Refusal::WrongDigest { .. })));
    assert_eq!(check("c", source("c"), NOW).unwrap_err(), Refusal::NotListed(source("c")));
    assert_eq!(
        verify(&policy, [release("bank", 5, &[&key]).to_proof()]).unwrap_err(),
        Refusal::WrongName { expected: "mail".into(), found: "bank".into() }
    );
}

#[test]
fn a_raw_signature_never_stands_in_for_a_required_release() {
    let (ed, ml) = (ed(1), ml(1));
    let policy = trusting(&[&ed, &ml]).release("mail");
    let with = |proofs: &[Proof]| {
        verify(&policy, [&[signature(&ed, "main"), signature(&ml, "main")], proofs].concat())
    };
    let whole = release("mail", 1, &[&ed, &ml]).to_proof();
    assert_eq!(with(&[]).unwrap_err(), Refusal::NoRelease("mail".into()));
    assert_eq!(
        failure(with(&[release("mail", 1, &[&ed]).to_proof()])),
        KeyFailure::NoSignature(KeyAlg::MlDsa87)
    );
    assert_eq!(
        failure(with(&[release("mail", 1, &[&crate::support::ed(2), &ml]).to_proof()])),
        KeyFailure::BadSignature(KeyAlg::Ed25519)
    );
    assert!(matches!(
        with(&[Proof::new(ProofAlg::RELEASE, "{")]),
        Err(Refusal::MalformedRelease(FormatError::Json(_)))
    ));
    assert_eq!(
        with(&[whole, release("mail", 2, &[]).to_proof()]).unwrap_err(),
        Refusal::MalformedRelease(FormatError::Several)
    );
}

#[test]
fn trust_alone_is_met_by_a_release_that_covers_the_document() {
    let (a, b) = (ed(1), ed(2));
    let (policy, by_a) = (trusting(&[&a, &b]), release("any", 1, &[&a]).to_proof());
    assert!(verify(&trusting(&[&a]), [by_a.clone()]).unwrap().release().is_some());
    assert_eq!(
        *verify(&policy, [by_a.clone(), signature(&b, "main")]).unwrap().assurance(),
        Assurance::Signature
    );
    assert!(
        verify_at(&policy, set("other", [by_a.clone(), signature(&b, "other")]), &Role::Main, NOW)
            .is_err()
    );
    assert!(
        verify_at(&policy, set("main", [by_a.clone(), signature(&b, "main")]), &Role::Main, 2000)
            .is_err()
    );
    assert!(matches!(
        verify_at(&trusting(&[&a]), set("main", [by_a]), &Role::Main, 2000),
        Err(Refusal::Expired { .. })
    ));
}

struct Card;

impl Mapping for Card {
    fn name(&self) -> &'static str {
        "card"
    }

    fn file_name(&self) -> &'static str {
        "card.json"
    }

    fn restricted_sources(&self) -> &'static [&'static str] {
        &["b"]
    }
}

#[test]
fn a_release_is_of_one_format_and_only_a_restricted_source_may_be_absent() {
    let key = ed(1);
    let mut card = Release::draft(&Card, &bundle(&[]), "mail", 1, at(2000)).unwrap();
    card.sign(&key).unwrap();
    let wrong = Refusal::WrongFormat { expected: "agents.json", found: "card.json".into() };
    assert_eq!(verify(&trusting(&[&key]), [card.to_proof()]).unwrap_err(), wrong);
    assert_eq!(card.unverified().check_bundle(&AgentsJson, &bundle(&[])), Err(wrong));
    for (absent, outcome) in [("b", Ok(())), ("a", Err(Refusal::Missing(source("a"))))] {
        let mut bundle = bundle(&[]);
        bundle.sources.remove(absent);
        assert_eq!(card.unverified().check_bundle(&Card, &bundle), outcome);
    }
}

#[test]
fn a_bundle_is_exactly_one_release() {
    let key = ed(1);
    let (policy, current) = (trusting(&[&key]), [release("mail", 2, &[&key]).to_proof()]);
    let check = |edit: &dyn Fn(&mut Bundle)| {
        let mut bundle = bundle(&current);
        edit(&mut bundle);
        policy.verify_bundle(bundle, &Context::new(&AgentsJson, &Registry::default(), at(NOW)))
    };
    let with = |id: &str, octets, proofs: &[Proof]| {
        check(&|bundle| drop(bundle.sources.insert(id.into(), set(octets, proofs.to_vec()))))
            .unwrap_err()
    };
    let all = check(&|_| {}).unwrap();
    assert_eq!(
        all.documents().map(|(_, document)| document.octets()).collect::<Vec<_>>(),
        ["main", "a", "b"]
    );
    assert_eq!(
        check(&|bundle| drop(bundle.sources.remove("b"))).unwrap_err(),
        Refusal::Missing(source("b"))
    );
    assert_eq!(with("c", "c", &[signature(&key, "c")]), Refusal::NotListed(source("c")));
    assert!(matches!(with("a", "old", &[signature(&key, "old")]), Refusal::WrongDigest { .. }));
    assert_eq!(
        with("a", "a", &[release("mail", 1, &[&key]).to_proof()]),
        Refusal::MixedRelease("a".into())
    );
    assert!(
        matches!(with("a", "a", &[release("mail", 2, &[]).to_proof()]), Refusal::Source(id, _) if id == "a")
    );
    let twice = set("main", [current[0].clone(), release("mail", 1, &[]).to_proof()]);
    assert_eq!(Release::carried_by(&twice).unwrap_err(), FormatError::Several);
}

#[test]
fn a_history_refuses_a_lower_serial_of_the_same_key_and_name() {
    let (a, b, mut history) = (ed(1), ed(2), History::default());
    let mut admit = |trusted: &[&_], signer, name, serial| {
        let policy = trusting(trusted).threshold(1);
        let outcome = history.admit(
            &policy,
            &verify(&policy, [release(name, serial, &[signer]).to_proof()]).unwrap(),
        );
        history = History::from_json(&history.to_json()).unwrap();
        outcome
    };
    let rollback = |seen, found| Err(Refusal::Rollback { name: "mail".into(), seen, found });
    assert_eq!(
        [5, 5, 6, 5].map(|serial| admit(&[&a], &a, "mail", serial)),
        [Ok(()), Ok(()), Ok(()), rollback(6, 5)]
    );
    assert_eq!([admit(&[&a], &a, "bank", 1), admit(&[&b], &b, "mail", 1)], [Ok(()), Ok(())]);
    assert_eq!(admit(&[&a, &b], &b, "mail", 2), rollback(6, 2));
    // One of two keys cannot raise the bar for consumers of the other.
    assert_eq!([admit(&[&a, &b], &b, "mail", 99), admit(&[&a], &a, "mail", 7)], [Ok(()), Ok(())]);
}

#[test]
fn a_history_never_lowers_a_serial_whatever_policy_is_passed() {
    let [a, b] = [1, 2].map(ed);
    let released = |serial| verify(&trusting(&[&a]), [release("mail", serial, &[&a]).to_proof()]);
    let rollback = Err(Refusal::Rollback { name: "mail".into(), seen: 9, found: 3 });
    for policy in [trusting(&[&a]), trusting(&[&b]), Policy::digest_only()] {
        let mut history = History::default();
        history.admit(&policy, &released(9).unwrap()).unwrap();
        let before = history.clone();
        assert_eq!(history.admit(&policy, &released(3).unwrap()), rollback);
        assert_eq!(history, before);
    }
}

#[test]
fn a_successor_keeps_the_name_and_does_not_lower_the_serial() {
    use npamp_trust::{Standing, check_successor};
    let at = |name, serial| Standing { name, serial };
    let check = |offered, required| check_successor(at("a", 5), offered, required);
    assert_eq!([check(Some(at("a", 5)), None), check(Some(at("a", 6)), None)], [Ok(()), Ok(())]);
    assert!(matches!(check(Some(at("a", 4)), Some("a")), Err(Refusal::Rollback { .. })));
    assert!(matches!(check(Some(at("b", 6)), None), Err(Refusal::Renamed { .. })));
    assert!(matches!(check(Some(at("b", 6)), Some("c")), Err(Refusal::Renamed { .. })));
    assert!(matches!(check(None, None), Err(Refusal::Unreleased(_))));
    assert_eq!(check(Some(at("b", 1)), Some("b")), Ok(()));
}
