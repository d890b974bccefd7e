//! What a home keeps from one run to the next.

use npamp_cc_doc::Role;
use npamp_crypto::{KeyAlg, Registry};
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;
use npamp_trust::{Context, Policy, Refusal};

use crate::support::*;

#[test]
#[cfg_attr(windows, ignore = "needs modes")]
fn an_identity_and_an_agreement_are_made_once_and_kept_private() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("new/home");
    let identity = Home::new(&dir).identity(KeyAlg::Ed25519).unwrap();
    let agreement = Home::new(&dir).agreement(&AgentsJson).unwrap();

    let later = Home::new(&dir);
    assert_eq!(later.identity(KeyAlg::Ed25519).unwrap().public_key(), identity.public_key());
    assert_eq!(later.agreement(&AgentsJson).unwrap(), agreement);
    assert!(later.is_identity(&identity));
    assert!(!later.is_identity(&key(1)));
    assert_eq!(access(&dir)[0], 0o700);
    assert_eq!(access(&dir.join("identity.ed25519.key.pem"))[0], 0o600);
}

#[test]
fn a_serial_is_remembered_by_the_next_run_and_a_damaged_history_fails_closed() {
    let dir = tempfile::tempdir().unwrap();
    let policy = Policy::signed_by([key(1).public_key().clone()]);
    let admit = |serial| {
        let main = released(bundle("", ""), "api", serial, &[1]).main;
        let registry = Registry::default();
        let context = Context::new(&AgentsJson, &registry, day(1));
        let document = policy.verify(main, &Role::Main, &context).unwrap();
        Home::new(dir.path()).history()?.admit_at(&[], &policy, &document)
    };
    admit(5).unwrap();
    assert!(matches!(admit(4), Err(Error::Untrusted(Refusal::Rollback { seen: 5, .. }))));
    write(dir.path(), "releases.json", "");
    assert!(matches!(admit(6), Err(Error::Invalid { .. })));
}
