//! Refusing documents that may be older than the release that a folder holds.
//!
//! The held release may be a stranger's, since a folder can be stored without a policy. So it counts
//! only if its signatures meet the policy. It need not be current, nor its documents intact.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Mapping, Proof, Role};
use npamp_crypto::{DigestAlg, ProofAlg, PublicKey, Registry};
use npamp_trust::{Context, Policy, Refusal, Release, Revocations, Signed, TrustedKey};

use crate::cause::Cause;
use crate::delegation::{Delegations, read_unless_large};
use crate::proofs::MAX_BUNDLE_LEN;
use crate::{Error, layout, revocations_in};

pub(crate) struct Guard<'a> {
    pub(crate) dir: &'a Path,
    pub(crate) mapping: &'a dyn Mapping,
    pub(crate) policy: &'a Policy,
}

impl Guard<'_> {
    /// Checks the release of `offered` against the folder's release file, `held`.
    pub(crate) fn check(&self, held_file: &Bytes, offered_set: &DocumentSet) -> Result<(), Error> {
        // Nobody can be shown to have signed one that cannot be read.
        let Ok(held) = Signed::<Release>::from_json(held_file) else { return Ok(()) };
        let offered = Release::carried_by(offered_set).map_err(Refusal::MalformedRelease)?;
        let name = held.unverified().name();
        let Some(offered) = offered else {
            return self.refuse_if_counted(held_file, &held, Refusal::Unreleased(name.into()));
        };
        let found_name = offered.unverified().name();
        if found_name != name && self.policy.release_name() != Some(found_name) {
            let renamed = Refusal::Renamed { seen: name.into(), found: found_name.into() };
            return self.refuse_if_counted(held_file, &held, renamed);
        }
        let found = offered.unverified().serial();
        if found_name != name || found >= held.unverified().serial() {
            return Ok(());
        }
        let Some(policy) = self.policy_for(&offered)? else { return Ok(()) };
        let delegations = Delegations::read(self.dir, &policy)?;
        let policy = policy.release(name);
        let holds_despite = |revocations: &Revocations| {
            let policy = policy.clone().knowing(revocations);
            self.is_vouched_for(held_file, &held, &delegations, &policy)
        };
        // A revoked key's release still holds the lowered serial against older ones.
        if !holds_despite(&Revocations::default())? {
            return Ok(());
        }

        let stored = revocations_in(self.dir)?.by(policy.keys().iter().map(TrustedKey::handle));
        let mut revocations = policy.revocations_with([offered_set]);
        revocations.learn(&stored);
        // A thief can add a signature to the owner's release, and that must not lower its serial.
        if !stored.is_empty() && holds_despite(&stored)? {
            revocations = revocations.besides(&stored);
        }
        let seen = revocations.lower(held.unverified().serial(), delegations.signers_of(&held));
        if found >= seen {
            return Ok(());
        }
        Err(Refusal::Rollback { name: name.to_owned(), seen, found }.into())
    }

    fn refuse_if_counted(
        &self,
        held_file: &Bytes,
        held: &Signed<Release>,
        refusal: Refusal,
    ) -> Result<(), Error> {
        let Some(policy) = self.policy_for(held)? else { return Ok(()) };
        let delegations = Delegations::read(self.dir, &policy)?;
        let policy = policy.release(held.unverified().name()).knowing(&Revocations::default());
        if self.is_vouched_for(held_file, held, &delegations, &policy)? {
            return Err(refusal.into());
        }
        Ok(())
    }

    /// Whose signatures make the held release count. With no trusted author, any signer of `release`.
    fn policy_for(&self, release: &Signed<Release>) -> Result<Option<Policy>, Refusal> {
        if self.policy.checks_authors() {
            self.policy.needed()?;
            return Ok(Some(self.policy.clone()));
        }
        let signers: Vec<PublicKey> = release.claimed_keys().cloned().collect();
        if signers.is_empty() {
            return Ok(None);
        }
        Ok(Some(Policy::signed_by(signers).threshold(1)))
    }

    /// Whether the signatures of `held` met `policy` at some time.
    fn is_vouched_for(
        &self,
        file: &Bytes,
        held: &Signed<Release>,
        delegations: &Delegations,
        policy: &Policy,
    ) -> Result<bool, Error> {
        let mut proofs = vec![Proof::new(ProofAlg::RELEASE, file.clone())];
        proofs.extend(self.release_bundle()?);
        proofs.extend(delegations.roots.iter().map(Proof::public_key));
        // If the bindings were ever valid together, they were just before the first of them ended.
        let mut ends = BTreeSet::from([held.unverified().expires()]);
        for binding in &delegations.bindings {
            ends.insert(binding.unverified().expires());
            proofs.push(binding.to_proof());
        }
        let carrier = self.carrier(proofs)?;
        let mut times = ends.into_iter().filter_map(|end| end.checked_sub(Duration::from_secs(1)));
        Ok(times.any(|time| self.signatures_hold(&carrier, policy, time)))
    }

    fn release_bundle(&self) -> Result<Option<Proof>, Error> {
        let names = self.mapping.file_names().into_iter().map(layout::release_name);
        let mut paths = names.map(|release| self.dir.join(layout::sigstore_name(&release)));
        let Some(path) = paths.find(|path| path.is_file()) else { return Ok(None) };
        let json = read_unless_large(&path, MAX_BUNDLE_LEN)?;
        Ok(json.map(|json| Proof::new(ProofAlg::RELEASE_SIGSTORE, json)))
    }

    /// An empty document, to put `proofs` before a policy.
    fn carrier(&self, proofs: Vec<Proof>) -> Result<DocumentSet, Error> {
        let invalid = |error| Cause::Set(error).about(self.dir.display());
        let doc_id = self.mapping.file_name();
        let registry = Registry::default();
        let empty = DocumentSet::new(
            doc_id,
            "application/json",
            Bytes::new(),
            DigestAlg::SHA256,
            &registry,
        );
        empty.map_err(invalid)?.with_proofs(proofs).map_err(invalid)
    }

    fn signatures_hold(&self, carrier: &DocumentSet, policy: &Policy, time: SystemTime) -> bool {
        let registry = Registry::default();
        let context = Context::new(self.mapping, &registry, time);
        match policy.verify(carrier.clone(), &Role::Main, &context) {
            Ok(_) => true,
            // A policy says what a release lists only once its signatures hold.
            Err(Refusal::WrongDigest { .. } | Refusal::WrongRole { .. }) => true,
            Err(_) => false,
        }
    }
}
