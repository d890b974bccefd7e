//! Revocations, scoped key bindings, and the state that remembers them.

use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use data_encoding::BASE64;
use npamp_cc_doc::{Proof, Role};
use npamp_crypto::{KeyAlg, ProofAlg, Registry, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_trust::{
    Context, History, KeyBinding, Policy, Revocation, Revocations, Signed, Statement,
};
use serde_json::Value;

use crate::fixtures::{self, DOCUMENT, KEYS};

static WORKING: LazyLock<SigningKey> =
    LazyLock::new(|| SigningKey::from_seed(KeyAlg::Ed25519, &[2; 32]).unwrap());

static REVOCATION: LazyLock<Signed<Revocation>> =
    LazyLock::new(|| by_root(Revocation::draft(WORKING.public_key().handle(), 7).unwrap()));

static SCOPED: LazyLock<Signed<KeyBinding>> = LazyLock::new(|| {
    let validity = UNIX_EPOCH..UNIX_EPOCH + Duration::from_secs(60);
    by_root(KeyBinding::draft(WORKING.public_key(), validity, Some(["n".into()].into())).unwrap())
});

static RAW: LazyLock<Proof> = LazyLock::new(|| Proof::signature(&WORKING, DOCUMENT).unwrap());

/// No input revokes anything but what the root did, or widens the scope of its binding.
///
/// The first octet says whether the rest is a whole file, or the payload of one of the two envelopes.
pub fn statements(input: &[u8]) {
    let Some((selector, octets)) = input.split_first() else { return };
    check_state(octets);
    let envelope = match selector % 3 {
        0 => octets.to_vec(),
        1 => with_payload(&REVOCATION.to_json(), octets),
        _ => with_payload(&SCOPED.to_json(), octets),
    };
    check_round_trip::<Revocation>(&envelope);
    check_round_trip::<KeyBinding>(&envelope);

    let policy = Policy::signed_by([KEYS[0].public_key().clone()]);
    let set = fixtures::set([Proof::new(ProofAlg::REVOCATION, envelope.clone())]);
    let learned = policy.revocations_with([&*set]);
    assert!(learned.is_empty() || learned == Revocations::signed_in([&*REVOCATION]));

    let set = fixtures::set([RAW.clone(), Proof::new(ProofAlg::KEY_BINDING, envelope)]);
    let registry = Registry::default();
    assert!(
        policy.verify(set, &Role::Main, &Context::new(&AgentsJson, &registry, UNIX_EPOCH)).is_err()
    );
}

pub(crate) fn samples() -> Vec<Vec<u8>> {
    let payload = |json: Vec<u8>| {
        let envelope: Value = serde_json::from_slice(&json).unwrap();
        BASE64.decode(envelope["payload"].as_str().unwrap().as_bytes()).unwrap()
    };
    let key = WORKING.public_key().handle();
    let signers = format!(
        r#"{{"version":1,"signed":{{"{key}":{{"f":{{"n":[{{"serial":1,"signers":[{{"root":"{key}","key":"{key}"}}]}}]}}}}}}}}"#
    );
    let samples = [
        (0, REVOCATION.to_json()),
        (0, SCOPED.to_json()),
        (0, Revocations::signed_in([&*REVOCATION]).to_json()),
        (0, signers.into()),
        (1, payload(REVOCATION.to_json())),
        (2, payload(SCOPED.to_json())),
    ];
    samples.map(|(selector, octets)| [vec![selector], octets].concat()).into()
}

fn check_state(json: &[u8]) {
    if let Ok(revocations) = Revocations::from_json(json) {
        assert_eq!(Revocations::from_json(&revocations.to_json()), Ok(revocations));
    }
    let mut history = History::default();
    if history.add_signers(json).is_ok() {
        assert_eq!(History::from_json(&history.to_json()), Ok(history));
    }
}

fn check_round_trip<T: Statement + PartialEq + std::fmt::Debug>(json: &[u8]) {
    let Ok(signed) = Signed::<T>::from_json(json) else { return };
    assert_eq!(
        Signed::<T>::from_json(&signed.to_json()).unwrap().unverified(),
        signed.unverified()
    );
}

fn with_payload(envelope: &[u8], payload: &[u8]) -> Vec<u8> {
    let mut envelope: Value = serde_json::from_slice(envelope).unwrap();
    envelope["payload"] = BASE64.encode(payload).into();
    envelope.to_string().into()
}

fn by_root<T: Statement>(mut draft: Signed<T>) -> Signed<T> {
    draft.sign(&KEYS[0]).unwrap();
    draft
}
