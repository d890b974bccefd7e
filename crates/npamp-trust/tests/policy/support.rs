use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use npamp_cc_doc::{Bundle, DocumentSet, Proof, Role};
use npamp_crypto::{DigestAlg, KeyAlg, Registry, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_trust::*;

pub(crate) const NOW: u64 = 1000;

pub(crate) fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds)
}

pub(crate) fn ed(seed: u8) -> SigningKey {
    SigningKey::from_seed(KeyAlg::Ed25519, &[seed; 32]).unwrap()
}

pub(crate) fn ml(seed: u8) -> SigningKey {
    SigningKey::from_seed(KeyAlg::MlDsa87, &[seed; 32]).unwrap()
}

pub(crate) fn source(id: &str) -> Role {
    Role::Source(id.into())
}

pub(crate) fn trusting(keys: &[&SigningKey]) -> Policy {
    Policy::signed_by(keys.iter().map(|key| key.public_key().clone()))
}

pub(crate) fn set(octets: &str, proofs: impl IntoIterator<Item = Proof>) -> Arc<DocumentSet> {
    let set = DocumentSet::new(
        "d",
        "application/json",
        octets.to_owned().into(),
        DigestAlg::SHA512,
        &Registry::default(),
    );
    Arc::new(set.unwrap().with_proofs(proofs).unwrap())
}

pub(crate) fn signature(key: &SigningKey, octets: &str) -> Proof {
    Proof::signature(key, octets.as_bytes()).unwrap()
}

/// The document `main` with the sources `a` and `b`, each with `proofs`.
pub(crate) fn bundle(proofs: &[Proof]) -> Bundle {
    let mut bundle = Bundle::new(set("main", proofs.to_vec()));
    bundle.sources.extend(["a", "b"].map(|id| (id.to_owned(), set(id, proofs.to_vec()))));
    bundle
}

/// A release of [`bundle`] that expires at 2000.
pub(crate) fn release(name: &str, serial: u64, keys: &[&SigningKey]) -> Signed<Release> {
    let mut release = Release::draft(&AgentsJson, &bundle(&[]), name, serial, at(2000)).unwrap();
    keys.iter().for_each(|key| release.sign(key).unwrap());
    release
}

pub(crate) fn verify_at(
    policy: &Policy,
    set: Arc<DocumentSet>,
    role: &Role,
    now: u64,
) -> Result<Verified, Refusal> {
    policy.verify(set, role, &Context::new(&AgentsJson, &Registry::default(), at(now)))
}

/// Verifies the document `main` with these proofs.
pub(crate) fn verify(
    policy: &Policy,
    proofs: impl IntoIterator<Item = Proof>,
) -> Result<Verified, Refusal> {
    verify_at(policy, set("main", proofs), &Role::Main, NOW)
}

/// Why the one key that did not vouch did not.
#[track_caller]
pub(crate) fn failure(outcome: Result<Verified, Refusal>) -> KeyFailure {
    match outcome {
        Err(Refusal::Unsigned { mut failures, .. }) if failures.len() == 1 => failures.remove(0).1,
        outcome => panic!("{outcome:?}"),
    }
}

/// `root`'s binding of `working`, from 500 until `end`.
pub(crate) fn binding_until(root: &SigningKey, working: &SigningKey, end: u64) -> Proof {
    let mut binding = KeyBinding::draft(working.public_key(), at(500)..at(end), None).unwrap();
    binding.sign(root).unwrap();
    binding.to_proof()
}

pub(crate) fn revocation(root: &SigningKey, key: &SigningKey, serial: u64) -> Proof {
    let mut revocation = Revocation::draft(key.public_key().handle(), serial).unwrap();
    revocation.sign(root).unwrap();
    revocation.to_proof()
}

pub(crate) fn verify_bundle(policy: &Policy, bundle: Bundle) -> Result<VerifiedBundle, Refusal> {
    policy.verify_bundle(bundle, &Context::new(&AgentsJson, &Registry::default(), at(NOW)))
}
