//! The work on envelopes that one call of a policy does, over all of its sets.
//!
//! Every set of a bundle repeats the release and the bindings, and anyone on the way can add more.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use npamp_crypto::{PeerHandle, PublicKey};

use crate::{FormatError, KeyBinding, Release, Signed, Statement, TrustedIdentity};

/// Remembers what was checked, so that nothing is checked twice, and bounds the checks that fail.
#[derive(Default)]
pub(crate) struct Checks {
    last_release: Option<ParsedRelease>,
    last_attested: Option<AttestedRelease>,
    /// By envelope, and no more than one set can have. `None` for one that cannot be read.
    bindings: BTreeMap<Bytes, Option<Arc<Signed<KeyBinding>>>>,
    outcomes: BTreeMap<Check, bool>,
    /// By root. Those that succeed need no bound, as only the root can make them.
    failed_on_bindings: BTreeMap<PeerHandle, usize>,
}

/// Whether a root signed a binding.
pub(crate) enum BindingCheck {
    Signed,
    NotSigned,
    /// Unknown, since [`MAX_FAILED_ON_BINDINGS`] checks with this root have failed.
    OverLimit,
}

struct ParsedRelease {
    json: Bytes,
    release: Arc<Signed<Release>>,
}

/// A release's file, and a bundle that was found to hold for it.
#[derive(PartialEq)]
struct AttestedRelease {
    file: Bytes,
    bundle: Bytes,
}

/// Everything that the outcome of one signature check depends on.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Check {
    key: PeerHandle,
    input_sha256: Vec<u8>,
    signature: Vec<u8>,
}

impl Checks {
    /// Parses a release's envelope, unless it is the same as the last.
    pub(crate) fn parse_release(
        &mut self,
        json: &Bytes,
    ) -> Result<Arc<Signed<Release>>, FormatError> {
        if let Some(last) = &self.last_release
            && last.json == *json
        {
            return Ok(last.release.clone());
        }
        let release = Arc::new(Signed::from_json(json)?);
        self.last_release = Some(ParsedRelease { json: json.clone(), release: release.clone() });
        Ok(release)
    }

    /// Parses a binding's envelope, unless an earlier set had the same one.
    pub(crate) fn parse_binding(&mut self, json: &Bytes) -> Option<Arc<Signed<KeyBinding>>> {
        if let Some(known) = self.bindings.get(json) {
            return known.clone();
        }
        let binding = Signed::from_json(json).ok().map(Arc::new);
        if self.bindings.len() < MAX_PARSED_BINDINGS {
            self.bindings.insert(json.clone(), binding.clone());
        }
        binding
    }

    /// Whether `key` signed `release`. The envelope's limit on signatures bounds this.
    pub(crate) fn signed_release(&mut self, release: &Signed<Release>, key: &PublicKey) -> bool {
        release.signatures_like(key).any(|signature| self.holds(release, key, signature))
    }

    /// Whether `signature` is `key`'s over `envelope`.
    pub(crate) fn holds(
        &mut self,
        envelope: &Signed<impl Statement>,
        key: &PublicKey,
        signature: &[u8],
    ) -> bool {
        let outcome = self.outcomes.entry(Check::new(envelope, key, signature));
        *outcome.or_insert_with(|| envelope.verify(key, signature))
    }

    /// Checks a release's bundle, unless both are the same as the last that held.
    pub(crate) fn attested_release(
        &mut self,
        trusted: &dyn TrustedIdentity,
        file: &Bytes,
        bundle: &Bytes,
    ) -> Result<(), String> {
        let attested = Some(AttestedRelease { file: file.clone(), bundle: bundle.clone() });
        if self.last_attested != attested {
            trusted.verify(file, bundle)?;
            self.last_attested = attested;
        }
        Ok(())
    }

    pub(crate) fn signed_binding(
        &mut self,
        binding: &Signed<KeyBinding>,
        root: &PublicKey,
    ) -> BindingCheck {
        let failed = self.failed_on_bindings.entry(root.handle()).or_default();
        for signature in binding.signatures_like(root) {
            let check = Check::new(binding, root, signature);
            match self.outcomes.get(&check) {
                Some(true) => return BindingCheck::Signed,
                Some(false) => continue,
                None if *failed >= MAX_FAILED_ON_BINDINGS => return BindingCheck::OverLimit,
                None => {}
            }
            let holds = binding.verify(root, signature);
            self.outcomes.insert(check, holds);
            if holds {
                return BindingCheck::Signed;
            }
            *failed += 1;
        }
        BindingCheck::NotSigned
    }
}

impl Check {
    fn new(envelope: &Signed<impl Statement>, key: &PublicKey, signature: &[u8]) -> Self {
        Self {
            key: key.handle(),
            input_sha256: envelope.input_sha256().octets().to_vec(),
            signature: signature.to_vec(),
        }
    }
}

pub(crate) const MAX_FAILED_ON_BINDINGS: usize = 32;
const MAX_PARSED_BINDINGS: usize = 255;

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use npamp_cc_doc::{Bundle, DocumentSet, Proof};
    use npamp_crypto::{DigestAlg, KeyAlg, Registry, SigningKey};
    use npamp_map_agents_json::AgentsJson;

    use super::*;
    use crate::dsse::KEYS_READ;
    use crate::dsse::VERIFICATIONS;
    use crate::{Context, Policy};

    fn key(alg: KeyAlg, seed: u8) -> SigningKey {
        SigningKey::from_seed(alg, &[seed; 32]).unwrap()
    }

    fn ed(seed: u8) -> SigningKey {
        key(KeyAlg::Ed25519, seed)
    }

    fn binding(root: &SigningKey, working: &SigningKey, end: u64) -> Proof {
        let validity = UNIX_EPOCH..UNIX_EPOCH + Duration::from_secs(end);
        let mut binding = KeyBinding::draft(working.public_key(), validity, None).unwrap();
        binding.sign(root).unwrap();
        binding.to_proof()
    }

    /// The signature checks for a release of five documents by key 2, which root 1 has bound.
    fn checks_with(extra: impl Fn(u64) -> Vec<Proof>) -> usize {
        let registry = Registry::default();
        let bundle = |proofs: &dyn Fn(u64) -> Vec<Proof>| {
            let set = |n: u64| {
                let set = DocumentSet::new(
                    "d",
                    "a/b",
                    n.to_string().into(),
                    DigestAlg::SHA256,
                    &registry,
                );
                Arc::new(set.unwrap().with_proofs(proofs(n)).unwrap())
            };
            let mut bundle = Bundle::new(set(0));
            bundle.sources.extend((1..5).map(|n| (n.to_string(), set(n))));
            bundle
        };
        let expires = UNIX_EPOCH + Duration::from_secs(9);
        let mut release =
            Release::draft(&AgentsJson, &bundle(&|_| vec![]), "n", 1, expires).unwrap();
        release.sign(&ed(2)).unwrap();
        let genuine = vec![release.to_proof(), binding(&ed(1), &ed(2), 9)];
        let bundle = bundle(&|n| [extra(n), genuine.clone()].concat());

        let policy = Policy::signed_by([ed(1).public_key().clone()]).release("n");
        VERIFICATIONS.set(0);
        policy.verify_bundle(bundle, &Context::new(&AgentsJson, &registry, UNIX_EPOCH)).unwrap();
        VERIFICATIONS.get()
    }

    /// The binding with the root, and the release with the root and with the working key.
    const GENUINE: usize = 3;

    #[test]
    fn a_release_and_its_binding_are_checked_once_for_a_bundle() {
        assert_eq!(checks_with(|_| vec![]), GENUINE);
    }

    #[test]
    fn a_set_of_bindings_is_parsed_once_and_no_more_are_held() {
        let genuine = binding(&ed(1), &ed(2), 9).octets;
        let mut checks = Checks::default();
        for padding in 0..256 {
            let json = [&genuine[..], &vec![b' '; padding]].concat().into();
            let first = checks.parse_binding(&json).unwrap();
            let again = checks.parse_binding(&json).unwrap();
            assert_eq!(Arc::ptr_eq(&first, &again), padding < 255);
        }
    }

    #[test]
    fn a_binding_in_another_wrapping_is_not_checked_again() {
        let genuine = binding(&ed(1), &ed(2), 9);
        let padded =
            |len| Proof::new(genuine.alg, [&genuine.octets[..], &vec![b' '; len]].concat());
        assert_eq!(checks_with(|_| (1..20).map(padded).collect()), GENUINE);
    }

    #[test]
    fn junk_bindings_share_one_limit_over_a_bundle() {
        let [stranger, working] = [3, 2].map(ed);
        let junk = |set| (0..40).map(|n| binding(&stranger, &working, set * 100 + n)).collect();
        assert_eq!(checks_with(junk), GENUINE + 32);
    }

    #[test]
    fn no_stranger_s_key_is_read() {
        let junk = |_| (3..40).map(|seed| binding(&ed(seed), &ed(2), 9)).collect();
        KEYS_READ.set(0);
        checks_with(junk);
        assert_eq!(KEYS_READ.get(), 0);
    }

    #[test]
    fn a_binding_of_a_key_that_cannot_have_signed_is_not_checked() {
        let idle = key(KeyAlg::MlDsa87, 4);
        assert_eq!(checks_with(|_| vec![binding(&ed(1), &idle, 9)]), GENUINE);
    }
}
