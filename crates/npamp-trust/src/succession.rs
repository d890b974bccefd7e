//! Whether one release may take the place of another.
//!
//! [`check_successor`] is the only place that decides a rollback. A history, a stored folder, a lock
//! and a bucket differ only in how they know the [`Standing`] of what they hold.
//!
//! A stored folder has nothing but the release's own files, and these may be a stranger's, since a
//! folder can be stored without a policy. So a [`HeldRelease`] counts only if its signatures meet
//! the policy. It need not be current, nor its documents intact.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Proof};
use npamp_crypto::{PeerHandle, ProofAlg, PublicKey, Registry};

use crate::checks::Checks;
use crate::evidence::Evidence;
use crate::{KeyBinding, Policy, Refusal, Release, Revocations, Signed, SignerId, TrustedKey};

/// What orders a release among others.
#[derive(Clone, Copy, Debug)]
pub struct Standing<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its serial, once [lowered](Revocations::lower) by any revocation of its signers.
    pub serial: u64,
}

impl<'a> From<&'a Release> for Standing<'a> {
    fn from(release: &'a Release) -> Self {
        Self { name: release.name(), serial: release.serial() }
    }
}

/// Refuses what is `offered` in the place of `held` if it has no release, a lower serial, or
/// another name that is not the `required` one.
pub fn check_successor(
    held: Standing<'_>,
    offered: Option<Standing<'_>>,
    required: Option<&str>,
) -> Result<(), Refusal> {
    let Some(offered) = offered else { return Err(Refusal::Unreleased(held.name.into())) };
    if offered.name != held.name {
        if required == Some(offered.name) {
            return Ok(());
        }
        return Err(Refusal::Renamed { seen: held.name.into(), found: offered.name.into() });
    }
    if offered.serial < held.serial {
        let name = held.name.into();
        return Err(Refusal::Rollback { name, seen: held.serial, found: offered.serial });
    }
    Ok(())
}

/// A stored release, and those of the proofs beside it that bear on one policy.
///
/// A stranger may have stored any number of others, so they are given one by one and passed over.
pub struct HeldRelease<'a> {
    policy: &'a Policy,
    release: &'a Signed<Release>,
    proofs: Vec<Proof>,
    /// Those of the policy's keys that are known in full, not only by handle.
    roots: Vec<PublicKey>,
    /// What each root said. Anyone can wrap it in further envelopes, and one of them is enough.
    grants: Vec<Grant>,
}

#[derive(PartialEq)]
struct Grant {
    root: PeerHandle,
    binding: KeyBinding,
}

impl<'a> HeldRelease<'a> {
    /// The `release` that was read from `file`.
    pub fn new(policy: &'a Policy, release: &'a Signed<Release>, file: Bytes) -> Self {
        let proofs = vec![Proof::new(ProofAlg::RELEASE, file)];
        let mut held = Self { policy, release, proofs, roots: Vec::new(), grants: Vec::new() };
        for trusted in policy.keys() {
            if let TrustedKey::Key(key) = trusted {
                held.add_key(key);
            }
        }
        held
    }

    /// Takes a public key. Give the keys before the bindings.
    pub fn add_key(&mut self, key: &PublicKey) {
        let is_trusted = self.policy.keys().iter().any(|trusted| trusted.handle() == key.handle());
        if is_trusted && !self.roots.contains(key) {
            self.roots.push(key.clone());
            self.proofs.push(Proof::public_key(key));
        }
    }

    /// Takes a key binding.
    pub fn add_binding(&mut self, signed: &Signed<KeyBinding>) {
        signed.claimed_keys().for_each(|key| self.add_key(key));
        let known = self.grants.len();
        for root in &self.roots {
            let grant = Grant { root: root.handle(), binding: signed.unverified().clone() };
            if !self.grants.contains(&grant) && signed.is_signed_by(root) {
                self.grants.push(grant);
            }
        }
        if self.grants.len() > known {
            self.proofs.push(signed.to_proof());
        }
    }

    /// Takes the Sigstore bundle of its file.
    pub fn add_bundle(&mut self, json: Bytes) {
        self.proofs.push(Proof::new(ProofAlg::RELEASE_SIGSTORE, json));
    }

    /// Its standing against `offered`, unless it does not count. `stored` lay beside it.
    pub fn standing(&self, stored: &Revocations, offered: &DocumentSet) -> Option<Standing<'a>> {
        // A revoked key's release still holds the lowered serial against older ones.
        if !self.met_policy_despite(&Revocations::default()) {
            return None;
        }
        let stored = stored.by(self.policy.keys().iter().map(TrustedKey::handle));
        let mut revocations = self.policy.revocations_with([offered]);
        revocations.learn(&stored);
        // A thief can add a signature to the owner's release, and that must not lower its serial.
        if !stored.is_empty() && self.met_policy_despite(&stored) {
            revocations = revocations.besides(&stored);
        }
        let release = self.release.unverified();
        let serial = revocations.lower(release.serial(), self.signers());
        Some(Standing { name: release.name(), serial })
    }

    /// Whether its signatures met the policy at some time.
    fn met_policy_despite(&self, revocations: &Revocations) -> bool {
        // Only a trusted key can have made more proofs than a set holds.
        let Ok(set) = DocumentSet::file(Bytes::new()).with_proofs(self.proofs.clone()) else {
            return true;
        };
        let checks = &mut Checks::default();
        let Ok(evidence) = Evidence::gather(&set, &Registry::default(), checks) else {
            return true;
        };

        // If the bindings were ever valid together, they were just before the first of them ended.
        let ends = self.grants.iter().map(|grant| grant.binding.expires());
        let ends: BTreeSet<SystemTime> =
            ends.chain([self.release.unverified().expires()]).collect();
        let mut times = ends.into_iter().filter_map(|end| end.checked_sub(Duration::from_secs(1)));
        times.any(|time| self.policy.has_signed_release(&evidence, revocations, time, checks))
    }

    /// Every key that has signed it for a root, whichever keys its envelope names.
    fn signers(&self) -> impl Iterator<Item = SignerId> {
        let own = self.roots.iter().map(|root| (root.handle(), root));
        let bound = self.grants.iter().map(|grant| (grant.root, grant.binding.key()));
        let signed = own.chain(bound).filter(|(_, key)| self.release.is_signed_by(key));
        signed.map(|(root, key)| SignerId::new(root, key.handle()))
    }
}
