//! What a consumer requires, and applying that to a set or a bundle.

use std::sync::Arc;
use std::time::SystemTime;

use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role};
use npamp_crypto::{PeerHandle, ProofAlg, PublicKey, Registry};

use crate::anchor::{Anchor, Over, candidate_keys};
use crate::attesting::Attesting;
use crate::checks::Checks;
use crate::evidence::{Claim, Evidence};
use crate::retention::Retention;
use crate::revocation::Revoking;
use crate::signatures::Signatures;
use crate::verified::Finding;
use crate::vouching::Tally;
use crate::weighing::{Requirement, Weighing};
use crate::{Identity, Refusal, Revocations, TrustedIdentity, Verified, VerifiedBundle, oms};

/// What a consumer requires of a document beyond its digest.
///
/// A policy has no memory. Pass what it verifies to a [`History`](crate::History) to refuse rollbacks,
/// and [tell it](Self::knowing) the revocations that were seen before.
#[derive(Clone, Debug)]
pub struct Policy {
    /// `None` when no key is required.
    keys: Option<Vec<TrustedKey>>,
    threshold: Option<usize>,
    release: Option<String>,
    identity: Option<Arc<dyn TrustedIdentity>>,
    oms_signer: Option<npamp_oms::Signer>,
    /// Only those of `keys`.
    revocations: Revocations,
}

impl Policy {
    /// Accepts any set that matches its digest. Only the association then vouches for it.
    pub fn digest_only() -> Self {
        Self {
            keys: None,
            threshold: None,
            release: None,
            identity: None,
            oms_signer: None,
            revocations: Revocations::default(),
        }
    }

    /// Requires each key's signature, over the document or over a release that lists it.
    ///
    /// An Ed25519 and an ML-DSA-87 key make a hybrid that cannot be stripped. No keys accept nothing.
    pub fn signed_by(keys: impl IntoIterator<Item = impl Into<TrustedKey>>) -> Self {
        let mut keys: Vec<TrustedKey> = keys.into_iter().map(Into::into).collect();
        // Of a key and its own handle, the key sorts first and stays.
        keys.sort_by_key(|key| (key.handle(), matches!(key, TrustedKey::Handle(_))));
        keys.dedup_by_key(|key| key.handle());
        Self { keys: Some(keys), ..Self::digest_only() }
    }

    /// Requires a Sigstore bundle by this identity too, over the document or over a release that lists it.
    /// It takes the place of any earlier identity.
    pub fn and_attested_by(self, identity: impl TrustedIdentity + 'static) -> Self {
        Self { identity: Some(Arc::new(identity)), ..self }
    }

    /// Requires an OMS signature of the whole folder by `signer` too. It has no name, serial or expiry of its own.
    pub fn and_oms_by(self, signer: npamp_oms::Signer) -> Self {
        Self { oms_signer: Some(signer), ..self }
    }

    /// Applies these revocations even to a set that does not carry them, in place of any told before.
    pub fn knowing(self, revocations: &Revocations) -> Self {
        Self { revocations: revocations.by(self.keys().iter().map(TrustedKey::handle)), ..self }
    }

    /// Requires only this many of the keys.
    pub fn threshold(self, needed: usize) -> Self {
        Self { keys: Some(self.keys.unwrap_or_default()), threshold: Some(needed), ..self }
    }

    /// Requires an unexpired release of this name that lists the document in its role.
    pub fn release(self, name: impl Into<String>) -> Self {
        // With no author a release proves nothing, so such a policy gets no keys, and accepts nothing.
        let keys = if self.keys.is_some() || self.identity.is_some() {
            self.keys
        } else {
            Some(Vec::new())
        };
        Self { keys, release: Some(name.into()), ..self }
    }

    /// The trusted keys.
    pub fn keys(&self) -> &[TrustedKey] {
        self.keys.as_deref().unwrap_or_default()
    }

    /// The name of the release that it requires.
    pub fn release_name(&self) -> Option<&str> {
        self.release.as_deref()
    }

    /// The trusted identity.
    pub fn identity(&self) -> Option<&Identity> {
        self.identity.as_ref().map(|trusted| trusted.identity())
    }

    /// Who must have made the folder's OMS signature.
    pub fn oms_signer(&self) -> Option<&npamp_oms::Signer> {
        self.oms_signer.as_ref()
    }

    /// Whether it asks for more than the digest.
    pub fn checks_authors(&self) -> bool {
        self.keys.is_some() || self.identity.is_some() || self.oms_signer.is_some()
    }

    /// The trusted keys' revocations that it [knows](Self::knowing) or that `sets` carry.
    ///
    /// Keep them even if the sets are refused, so that a server cannot strip them the next time.
    pub fn revocations_with<'a>(
        &self,
        sets: impl IntoIterator<Item = &'a DocumentSet>,
    ) -> Revocations {
        self.learn(sets, &mut Checks::default())
    }

    /// How many keys must sign, or why no document could meet the policy.
    pub fn needed(&self) -> Result<usize, Refusal> {
        let Some(keys) = &self.keys else { return Ok(0) };
        let needed = self.threshold.unwrap_or(keys.len());
        if needed == 0 || needed > keys.len() {
            return Err(Refusal::Unsatisfiable { needed, keys: keys.len() });
        }
        Ok(needed)
    }

    /// Verifies one set, which was asked for in `role`.
    pub fn verify(
        &self,
        set: impl Into<Arc<DocumentSet>>,
        role: &Role,
        context: &Context<'_>,
    ) -> Result<Verified, Refusal> {
        self.verify_set(set.into(), role, context, &mut Checks::default())
    }

    /// Verifies every set, and that they are exactly the main document's release if it has one.
    ///
    /// Under a policy with keys, a release that no trusted key vouches for is as if it were absent.
    pub fn verify_bundle(
        &self,
        bundle: Bundle,
        context: &Context<'_>,
    ) -> Result<VerifiedBundle, Refusal> {
        let checks = &mut Checks::default();
        // A revocation holds for the whole bundle, whichever set carries it.
        let revocations = self.learn(bundle.sets().map(|(_, set)| &**set), checks);
        let informed = Self { revocations, ..self.clone() };
        VerifiedBundle::check(bundle, context.mapping, checks, |set, role, checks| {
            informed.verify_set(set, role, context, checks)
        })
    }

    /// Whether enough keys had signed the release at `now`, or without keys the identity, whatever it lists.
    pub(crate) fn has_signed_release(
        &self,
        evidence: &Evidence<'_>,
        revocations: &Revocations,
        now: SystemTime,
        checks: &mut Checks,
    ) -> bool {
        let Some(release) = evidence.readable_release() else { return false };
        if let (None, Some(trusted)) = (&self.keys, &self.identity) {
            let proofs = evidence.set.proofs();
            let file = &proofs[release.index].octets;
            let mut bundles = proofs.iter().filter(|it| it.alg == ProofAlg::RELEASE_SIGSTORE);
            return bundles.any(|it| checks.attested_release(&**trusted, file, &it.octets).is_ok());
        }
        let resolve = |key| Anchor::resolve(key, evidence, revocations, now, checks);
        let anchors: Vec<_> = self.keys().iter().map(resolve).collect();
        let signatures = Signatures::over_release(release, &candidate_keys(&anchors), checks);
        let over = Over::Release { name: release.content.unverified().name() };
        self.needed()
            .is_ok_and(|needed| Tally::count(&anchors, &signatures, over).found() >= needed)
    }

    fn learn<'a>(
        &self,
        sets: impl IntoIterator<Item = &'a DocumentSet>,
        checks: &mut Checks,
    ) -> Revocations {
        let mut revocations = self.revocations.clone();
        for set in sets {
            revocations.learn(&Revoking::gather(set, self.keys(), checks).revocations);
        }
        revocations
    }

    fn verify_set(
        &self,
        set: Arc<DocumentSet>,
        role: &Role,
        context: &Context<'_>,
        checks: &mut Checks,
    ) -> Result<Verified, Refusal> {
        self.needed()?;
        let evidence = Evidence::gather(&set, context.registry, checks)?;
        let claim = Claim { evidence: &evidence, role, context, release: self.release.as_deref() };
        let by_keys = self.weigh_keys(claim, checks)?;
        let by_identity = self.weigh_identity(claim, checks)?;
        let by_oms = self.weigh_oms(claim)?;
        let Some(finding) =
            [by_keys, by_identity, by_oms].into_iter().flatten().reduce(Finding::and)
        else {
            let retention = Retention::without_keys(&evidence);
            return Ok(Verified::new(
                set.clone(),
                context.mapping,
                &evidence,
                Finding::digest_only(),
                &retention,
            ));
        };
        let retention = Retention::with_keys(&evidence, finding.needed_proofs.clone(), self.keys());
        Ok(Verified::new(set.clone(), context.mapping, &evidence, finding, &retention))
    }

    /// `None` if no key is required.
    fn weigh_keys(
        &self,
        claim: Claim<'_>,
        checks: &mut Checks,
    ) -> Result<Option<Finding>, Refusal> {
        let Some(keys) = &self.keys else { return Ok(None) };
        let carried = Revoking::gather(claim.evidence.set, keys, checks);
        if let Some(fault) = carried.fault {
            return Err(fault);
        }
        let mut revocations = self.revocations.clone();
        revocations.learn(&carried.revocations);

        let requirement = Requirement { keys, needed: self.needed()?, revocations: &revocations };
        let mut finding = Weighing::new(requirement, claim, checks).weigh(checks)?;
        finding.rely_on(carried.proofs());
        finding.revocations = revocations;
        Ok(Some(finding))
    }

    /// `None` if no OMS signer is required.
    fn weigh_oms(&self, claim: Claim<'_>) -> Result<Option<Finding>, Refusal> {
        let Some(signer) = &self.oms_signer else { return Ok(None) };
        let finding = oms::weigh(claim, |bundle, _| bundle.verify(signer, claim.context.now))?;
        Ok(Some(Finding { oms_signer: Some(signer.clone()), ..finding }))
    }

    /// `None` if no identity is required.
    fn weigh_identity(
        &self,
        claim: Claim<'_>,
        checks: &mut Checks,
    ) -> Result<Option<Finding>, Refusal> {
        let Some(trusted) = self.identity.as_deref() else { return Ok(None) };
        Attesting { trusted, claim }.weigh(checks).map(Some)
    }
}

/// A key that a policy trusts.
#[derive(Clone, Debug)]
pub enum TrustedKey {
    /// The key itself.
    Key(PublicKey),
    /// Its handle. The set has to carry the key.
    Handle(PeerHandle),
}

impl TrustedKey {
    /// The key's handle.
    pub fn handle(&self) -> PeerHandle {
        match self {
            Self::Key(key) => key.handle(),
            Self::Handle(handle) => *handle,
        }
    }
}

impl From<PublicKey> for TrustedKey {
    fn from(key: PublicKey) -> Self {
        Self::Key(key)
    }
}

impl From<PeerHandle> for TrustedKey {
    fn from(handle: PeerHandle) -> Self {
        Self::Handle(handle)
    }
}

/// What a verification depends on besides the policy and the set.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) mapping: &'a dyn Mapping,
    pub(crate) registry: &'a Registry,
    pub(crate) now: SystemTime,
}

impl<'a> Context<'a> {
    /// Verifies documents of `mapping` at the time `now`, with the verifiers of `registry`.
    pub fn new(mapping: &'a dyn Mapping, registry: &'a Registry, now: SystemTime) -> Self {
        Self { mapping, registry, now }
    }
}
