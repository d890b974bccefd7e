use std::sync::Arc;
use std::time::SystemTime;

use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role};
use npamp_crypto::{PeerHandle, PublicKey, Registry};

use crate::evidence::Evidence;
use crate::vouching::{self, Anchor, Tally};
use crate::{Assurance, KeyFailure, Refusal, Release, Signed, Verdict, Verified, VerifiedBundle};

/// What a consumer requires of a document beyond its digest.
///
/// A policy has no memory. Pass what it verifies to a [`History`](crate::History) to refuse rollbacks.
#[derive(Clone, Debug)]
pub struct Policy {
    /// `None` when no author is checked.
    keys: Option<Vec<TrustedKey>>,
    threshold: Option<usize>,
    release: Option<String>,
}

/// A key that a policy trusts.
#[derive(Clone, Debug)]
pub enum TrustedKey {
    /// The key itself.
    Key(PublicKey),
    /// Its handle. The set has to carry the key.
    Handle(PeerHandle),
}

/// What a verification depends on besides the policy and the set.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    mapping: &'a dyn Mapping,
    registry: &'a Registry,
    now: SystemTime,
}

impl Policy {
    /// Accepts any set that matches its digest. Only the association then vouches for it.
    pub fn digest_only() -> Self {
        Self { keys: None, threshold: None, release: None }
    }

    /// Requires each key's signature, over the document or over a release that lists it.
    ///
    /// An Ed25519 and an ML-DSA-87 key make a hybrid that cannot be stripped. No keys accept nothing.
    pub fn signed_by(keys: impl IntoIterator<Item = impl Into<TrustedKey>>) -> Self {
        let mut keys: Vec<TrustedKey> = keys.into_iter().map(Into::into).collect();
        keys.sort_by_key(|key| (key.handle(), matches!(key, TrustedKey::Handle(_))));
        keys.dedup_by_key(|key| key.handle());
        Self { keys: Some(keys), threshold: None, release: None }
    }

    /// Requires only this many of the keys.
    pub fn threshold(self, needed: usize) -> Self {
        Self { keys: Some(self.keys.unwrap_or_default()), threshold: Some(needed), ..self }
    }

    /// Requires an unexpired release of this name that lists the document in its role.
    pub fn release(self, name: impl Into<String>) -> Self {
        Self { keys: Some(self.keys.unwrap_or_default()), release: Some(name.into()), ..self }
    }

    /// The trusted keys.
    pub fn keys(&self) -> &[TrustedKey] {
        self.keys.as_deref().unwrap_or_default()
    }

    /// How many keys must sign, or why no document could meet the policy.
    pub fn needed(&self) -> Result<usize, Refusal> {
        let Some(keys) = &self.keys else { return Ok(0) };
        let (needed, keys) = (self.threshold.unwrap_or(keys.len()), keys.len());
        if (1..=keys).contains(&needed) {
            Ok(needed)
        } else {
            Err(Refusal::Unsatisfiable { needed, keys })
        }
    }

    /// Verifies one set, which was asked for in `role`.
    pub fn verify(
        &self,
        set: impl Into<Arc<DocumentSet>>,
        role: &Role,
        context: &Context<'_>,
    ) -> Result<Verified, Refusal> {
        let (set, needed) = (set.into(), self.needed()?);
        let evidence = Evidence::gather(&set, context.registry)?;
        let (assurance, tally) = match needed {
            0 => (Assurance::Digest, Tally::default()),
            _ => self.weigh(
                &evidence,
                needed,
                |release| self.check_release(release, &set, role, context),
                context.now,
            )?,
        };
        let mut verdicts = evidence.verdicts;
        tally.proofs.iter().for_each(|&index| verdicts[index] = Verdict::Valid);
        Ok(Verified { set, assurance, vouched_by: tally.vouched_by, verdicts })
    }

    /// Verifies every set, and that they are exactly the main document's release if it has one.
    pub fn verify_bundle(
        &self,
        bundle: Bundle,
        context: &Context<'_>,
    ) -> Result<VerifiedBundle, Refusal> {
        let main = self.verify(bundle.main.clone(), &Role::Main, context)?;
        let carried = |set| {
            let signed = Release::carried_by(set).map_err(Refusal::MalformedRelease)?;
            Ok(signed.map(|signed| signed.unverified().clone()))
        };
        let release = carried(&bundle.main)?;
        if let Some(release) = &release {
            release.check_bundle(context.mapping, &bundle)?;
        }
        for (id, set) in &bundle.sources {
            if carried(set)? != release {
                return Err(Refusal::MixedRelease(id.clone()));
            }
        }
        let sources = bundle.sources.iter().map(|(id, set)| {
            let role = Role::Source(id.clone());
            let verified = self.verify(set.clone(), &role, context);
            verified
                .map(|verified| (role, verified))
                .map_err(|refusal| Refusal::Source(id.clone(), Box::new(refusal)))
        });
        Ok(VerifiedBundle { main, sources: sources.collect::<Result<_, _>>()?, bundle })
    }

    /// Tries the release first, which costs no second pass over the document.
    fn weigh(
        &self,
        evidence: &Evidence<'_>,
        needed: usize,
        check: impl FnOnce(&Release) -> Result<(), Refusal>,
        now: SystemTime,
    ) -> Result<(Assurance, Tally), Refusal> {
        let anchors: Vec<_> =
            self.keys().iter().map(|key| Anchor::resolve(key, evidence, now)).collect();
        let keys = vouching::candidates(&anchors);
        let count = |what, signed: &[_]| match vouching::tally(&anchors, &keys, signed) {
            tally if tally.vouched_by.len() >= needed => Ok(tally),
            Tally { vouched_by, failures, .. } => {
                Err(Refusal::Unsigned { what, needed, found: vouched_by.len(), failures })
            }
        };

        // The release's signatures, if it covers this document, and why it is not enough.
        let (released, refusal) = match &evidence.release {
            None => (None, self.release.clone().map(Refusal::NoRelease)),
            Some((_, Err(error))) => (None, Some(Refusal::MalformedRelease(error.clone()))),
            Some((index, Ok(release))) => {
                let signed: Vec<_> =
                    keys.iter().map(|key| signature(release, key).map(|()| *index)).collect();
                match (count("the release", &signed), check(release.unverified())) {
                    (Ok(tally), Ok(())) => {
                        return Ok((Assurance::Release(release.unverified().clone()), tally));
                    }
                    (Err(unsigned), covers) => (covers.ok().map(|()| signed), Some(unsigned)),
                    (Ok(_), Err(refusal)) => (None, Some(refusal)),
                }
            }
        };
        if let (Some(_), Some(refusal)) = (&self.release, &refusal) {
            return Err(refusal.clone());
        }
        let mut signed = evidence.raw_signatures(&keys);
        for (raw, released) in signed.iter_mut().zip(released.into_iter().flatten()) {
            *raw = raw.clone().or_else(|failure| released.map_err(|_| failure));
        }
        let tally =
            count("the document", &signed).map_err(|unsigned| refusal.unwrap_or(unsigned))?;
        Ok((Assurance::Signature, tally))
    }

    fn check_release(
        &self,
        release: &Release,
        set: &DocumentSet,
        role: &Role,
        context: &Context<'_>,
    ) -> Result<(), Refusal> {
        if let Some(expected) = self.release.as_ref().filter(|expected| *expected != release.name())
        {
            return Err(Refusal::WrongName {
                expected: expected.clone(),
                found: release.name().into(),
            });
        }
        release.check_format(context.mapping)?;
        release.check_document(role, &set.sha256().hex())?;
        if context.now >= release.expires() {
            return Err(Refusal::Expired { name: release.name().into(), at: release.expires() });
        }
        Ok(())
    }
}

fn signature(release: &Signed<Release>, key: &PublicKey) -> Result<(), KeyFailure> {
    match release.signatures_like(key).next() {
        None => Err(KeyFailure::NoSignature(key.alg())),
        Some(_) if release.is_signed_by(key) => Ok(()),
        Some(_) => Err(KeyFailure::BadSignature(key.alg())),
    }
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

impl<'a> Context<'a> {
    /// Verifies documents of `mapping` at the time `now`, with the verifiers of `registry`.
    pub fn new(mapping: &'a dyn Mapping, registry: &'a Registry, now: SystemTime) -> Self {
        Self { mapping, registry, now }
    }
}
