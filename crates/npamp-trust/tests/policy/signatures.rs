use std::sync::Arc;

use npamp_cc_doc::{Proof, Role};
use npamp_crypto::{Digest, KeyAlg, ProofAlg, ProofVerifier, PublicKey, Registry};
use npamp_map_agents_json::AgentsJson;
use npamp_trust::Verdict::{Unchecked, Unsupported, Valid};
use npamp_trust::*;

use crate::support::*;

#[test]
fn a_hybrid_cannot_be_stripped_or_forged() {
    let (ed, ml) = (ed(1), ml(1));
    let policy = trusting(&[&ed, &ml]);
    // The longer one is verified on several threads.
    for text in ["main".to_owned(), "x".repeat(300_000)] {
        let check = |proofs: &[&Proof]| {
            verify_at(&policy, set(&text, proofs.iter().copied().cloned()), &Role::Main, NOW)
        };
        let [by_ed, by_ml, stale] =
            [signature(&ed, &text), signature(&ml, &text), signature(&ml, "old")];
        let verified = check(&[&stale, &by_ml, &by_ed]).unwrap();
        assert_eq!(
            (verified.assurance(), verified.verdicts()),
            (&Assurance::Signature, &[Unchecked, Valid, Valid][..])
        );
        assert_eq!((verified.vouched_by().len(), verified.release()), (2, None));
        assert_eq!(failure(check(&[&by_ed])), KeyFailure::NoSignature(KeyAlg::MlDsa87));
        assert_eq!(failure(check(&[&by_ml])), KeyFailure::NoSignature(KeyAlg::Ed25519));
        assert_eq!(failure(check(&[&by_ed, &stale])), KeyFailure::BadSignature(KeyAlg::MlDsa87));
    }
    let message = verify(&policy, [signature(&ed, "main")]).unwrap_err().to_string();
    assert_eq!(
        message,
        format!(
            "the document has 1 of the 2 required signatures: for key {}, there is no ml-dsa-87 signature",
            ml.public_key().handle()
        )
    );
}

#[test]
fn a_threshold_counts_distinct_keys() {
    let [a, b, c] = [1, 2, 3].map(ed);
    let policy = trusting(&[&a, &b, &c, &a]).threshold(2);
    assert!(verify(&policy, [signature(&a, "main"), signature(&c, "main")]).is_ok());
    assert!(matches!(
        verify(&policy, [signature(&a, "main"), signature(&ed(4), "main")]),
        Err(Refusal::Unsigned { needed: 2, found: 1, .. })
    ));

    for policy in [
        policy.clone().threshold(0),
        policy.threshold(4),
        Policy::signed_by(Vec::<PublicKey>::new()),
        Policy::digest_only().release("x"),
        Policy::digest_only().threshold(1),
    ] {
        assert!(matches!(
            verify(&policy, [signature(&a, "main")]),
            Err(Refusal::Unsatisfiable { .. })
        ));
    }
}

#[test]
fn a_handle_needs_its_own_key_in_the_set() {
    let (key, other) = (ed(1), ed(2));
    let policy = Policy::signed_by([key.public_key().handle()]);
    let carried = |key: &npamp_crypto::SigningKey| {
        [Proof::public_key(key.public_key()), signature(key, "main")]
    };
    let verified = verify(&policy, carried(&other).into_iter().chain(carried(&key))).unwrap();
    assert_eq!(verified.verdicts(), [Unchecked, Unchecked, Valid, Valid]);
    assert_eq!(failure(verify(&policy, carried(&other))), KeyFailure::NotCarried);
    assert_eq!(failure(verify(&policy, [signature(&key, "main")])), KeyFailure::NotCarried);
    assert!(verify(&policy, [release("n", 1, &[&key]).to_proof()]).is_ok());

    let both = Policy::signed_by([
        TrustedKey::from(key.public_key().handle()),
        key.public_key().clone().into(),
    ]);
    assert!(verify(&both, [signature(&key, "main")]).is_ok());
}

struct Echo;

impl ProofVerifier for Echo {
    fn verify(&self, document: &[u8], proof: &[u8]) -> bool {
        document == proof
    }
}

#[test]
fn cc_doc_6_5_a_keyless_proof_is_checked_but_vouches_for_nothing() {
    let receipt = |octets| Proof::new(ProofAlg(0x7001), octets);
    let digest = |octets: &str| Proof::content_digest(&Digest::sha256(octets.as_bytes()));
    let open = Policy::digest_only();
    let verified =
        verify(&open, [receipt("main"), digest("main"), signature(&ed(1), "other")]).unwrap();
    assert_eq!(
        (verified.assurance(), verified.verdicts()),
        (&Assurance::Digest, &[Unsupported, Valid, Unchecked][..])
    );
    assert_eq!(
        verify(&open, [digest("other")]).unwrap_err(),
        Refusal::InvalidProof { index: 0, alg: ProofAlg::CONTENT_DIGEST }
    );
    assert!(verify(&trusting(&[&ed(1)]), [receipt("main"), digest("main")]).is_err());

    let registry = Registry::default().with_verifier(ProofAlg(0x7001), Arc::new(Echo));
    let check = |octets| {
        open.verify(
            set("main", [receipt(octets)]),
            &Role::Main,
            &Context::new(&AgentsJson, &registry, at(NOW)),
        )
    };
    assert_eq!(check("main").unwrap().verdicts(), [Valid]);
    assert!(matches!(check("other"), Err(Refusal::InvalidProof { .. })));
}

#[test]
fn a_stranger_cannot_make_a_large_document_be_hashed_255_times() {
    let junk = (0..255).map(|n| Proof::new(ProofAlg::ED25519, vec![n]));
    let outcome =
        verify_at(&trusting(&[&ed(1)]), set(&"x".repeat(4 << 20), junk), &Role::Main, NOW);
    assert_eq!(failure(outcome), KeyFailure::TooManySignatures(128));
}

#[test]
fn each_way_of_saving_a_file_again_is_named() {
    for (now, signed, cause) in [
        ("\u{feff}a", "a", "it gained a byte-order mark (BOM)"),
        ("a", "\u{feff}a", "it lost its byte-order mark (BOM)"),
        ("a\r\nb", "a\nb", "it has CRLF line endings instead of LF"),
        ("a\nb", "a\r\nb", "it has LF line endings instead of CRLF"),
        ("a\n", "a", "it gained a final newline"),
        ("a\r\nb", "a\r\nb\r\n", "it lost its final newline"),
    ] {
        assert_eq!(
            explain_resave(now.as_bytes(), |old| old == signed.as_bytes()).as_deref(),
            Some(cause)
        );
    }
    assert_eq!([b"a", b"b"].map(|now| explain_resave(now, |old| old == b"a")), [None, None]);
}
