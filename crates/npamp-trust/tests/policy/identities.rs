//! What a policy makes of an identity's verdicts. Real bundles are tested where they are verified.

use npamp_cc_doc::{Bundle, Proof, Role};
use npamp_crypto::ProofAlg;
use npamp_trust::*;

use crate::support::*;

/// Takes its own name followed by the artifact for a bundle.
#[derive(Debug)]
struct Echo(Identity);

impl TrustedIdentity for Echo {
    fn identity(&self) -> &Identity {
        &self.0
    }

    fn verify(&self, artifact: &[u8], bundle: &[u8]) -> Result<(), String> {
        if bundle == [self.0.name.as_bytes(), artifact].concat() {
            Ok(())
        } else {
            Err("wrong".into())
        }
    }
}

fn echo(name: &str) -> Echo {
    Echo(Identity { name: name.into(), issuer: "issuer".into() })
}

fn over_document(name: &str, document: &str) -> Proof {
    Proof::new(ProofAlg::SIGSTORE, format!("{name}{document}"))
}

fn attested(name: &str, release: &Signed<Release>) -> Vec<Proof> {
    let bundle = [name.as_bytes(), &release.to_json()].concat();
    vec![release.to_proof(), Proof::new(ProofAlg::RELEASE_SIGSTORE, bundle)]
}

#[track_caller]
fn reason(outcome: Result<Verified, Refusal>) -> String {
    match outcome {
        Err(Refusal::Unattested { what, reason, .. }) => format!("{what}: {reason}"),
        outcome => panic!("{outcome:?}"),
    }
}

#[test]
fn an_identity_meets_a_required_release_which_must_still_apply() {
    let policy = Policy::digest_only().and_attested_by(echo("ci")).release("n");
    let proofs = attested("ci", &release("n", 1, &[]));
    let all = verify_bundle(&policy, bundle(&proofs)).unwrap();
    assert_eq!((all.main().release().unwrap().serial(), all.valid_until()), (1, Some(at(2000))));
    assert_eq!(all.main().verdicts(), [Verdict::Valid; 2]);
    verify_bundle(&policy, all.vouched_bundle()).unwrap();

    let late = verify_at(&policy, set("main", proofs.clone()), &Role::Main, 2000);
    assert!(matches!(late, Err(Refusal::Expired { .. })));
    let other = verify_at(&policy, set("other", proofs), &Role::Main, NOW);
    assert!(matches!(other, Err(Refusal::WrongDigest { .. })));
    assert!(matches!(
        verify(&policy, attested("ci", &release("m", 1, &[]))),
        Err(Refusal::WrongName { .. })
    ));
    assert_eq!(
        reason(verify(&policy, attested("who", &release("n", 1, &[])))),
        "the release: wrong"
    );
    assert_eq!(
        verify(&policy, [over_document("ci", "main")]).unwrap_err(),
        Refusal::NoRelease("n".into())
    );
}

#[test]
fn each_set_of_a_bundle_needs_the_release_s_own_bundle() {
    let policy = Policy::digest_only().and_attested_by(echo("ci")).release("n");
    let release = release("n", 1, &[]);
    let mut bundle = bundle(&attested("ci", &release));
    bundle.sources.insert("b".into(), set("b", attested("who", &release)));
    assert!(matches!(verify_bundle(&policy, bundle), Err(Refusal::Source(..))));
}

#[test]
fn a_document_s_bundle_is_only_a_signature_and_must_be_the_only_one() {
    let policy = Policy::digest_only().and_attested_by(echo("ci"));
    let good = over_document("ci", "main");
    let verified = verify(&policy, [good.clone(), release("n", 1, &[]).to_proof()]).unwrap();
    assert_eq!(*verified.assurance(), Assurance::Signature);
    assert_eq!(verified.vouched_set().proofs(), std::slice::from_ref(&good));
    assert_eq!(reason(verify(&policy, [])), "the document: it has no Sigstore bundle");
    let several = [good, over_document("who", "main")];
    assert_eq!(reason(verify(&policy, several)), "the document: it has several Sigstore bundles");
}

#[test]
fn with_keys_too_both_must_sign_the_release() {
    let key = ed(1);
    let policy = trusting(&[&key]).and_attested_by(echo("ci"));
    let signed = release("n", 1, &[&key]);
    assert!(verify(&policy, attested("ci", &signed)).unwrap().release().is_some());
    assert!(matches!(
        verify(&policy, attested("ci", &release("n", 1, &[]))),
        Err(Refusal::Unsigned { .. })
    ));
    assert_eq!(
        reason(verify(&policy, [signed.to_proof()])),
        "the release: it has no Sigstore bundle"
    );

    let mixed = [signed.to_proof(), over_document("ci", "main")];
    assert_eq!(*verify(&policy, mixed.clone()).unwrap().assurance(), Assurance::Signature);
    assert!(verify(&policy.release("n"), mixed).is_err());

    let no_keys = trusting(&[]).and_attested_by(echo("ci"));
    assert!(matches!(
        verify(&no_keys, attested("ci", &signed)),
        Err(Refusal::Unsatisfiable { .. })
    ));
}

#[test]
fn a_release_says_which_sources_belong_only_if_the_identity_or_a_trusted_key_signed_it() {
    let key = ed(1);
    let by_identity = Policy::digest_only().and_attested_by(echo("ci"));
    let by_both = trusting(&[&key]).and_attested_by(echo("ci"));
    let with_unlisted_source = |released: &[Proof]| {
        let signed = |text| {
            set(text, [released, &[over_document("ci", text), signature(&key, text)]].concat())
        };
        let mut bundle = Bundle::new(signed("main"));
        bundle.sources.extend(["a", "b", "c"].map(|id| (id.to_owned(), signed(id))));
        bundle
    };
    let refusal =
        |policy, released: &[Proof]| verify_bundle(policy, with_unlisted_source(released)).err();
    let unlisted = Some(Refusal::NotListed(source("c")));

    let strangers = release("n", 1, &[&ed(2)]);
    for policy in [&by_identity, &by_both] {
        assert_eq!(refusal(policy, &[strangers.to_proof()]), None);
        assert_eq!(refusal(policy, &attested("ci", &strangers)), unlisted);
    }
    assert_eq!(refusal(&by_both, &[release("n", 1, &[&key]).to_proof()]), unlisted);
}

#[test]
fn serials_are_kept_under_the_identity() {
    let mut history = History::default();
    let mut admit = |name, serial| {
        let policy = Policy::digest_only().and_attested_by(echo(name));
        history
            .admit(&policy, &verify(&policy, attested(name, &release("n", serial, &[]))).unwrap())
    };
    admit("ci", 5).unwrap();
    admit("other", 1).unwrap();
    assert_eq!(admit("ci", 4), Err(Refusal::Rollback { name: "n".into(), seen: 5, found: 4 }));
}
