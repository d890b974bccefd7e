use std::sync::Arc;

use npamp_cc_doc::{Bundle, DocumentSet, Role};

use crate::assurance::Finding;
use crate::checks::Checks;
use crate::evidence::Evidence;
use crate::retention::Retention;
use crate::weighing::{Requirement, Weighing};
use crate::{Context, Refusal, TrustedKey, Verified, VerifiedBundle};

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
        // Of a key and its own handle, the key sorts first and stays.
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
        VerifiedBundle::check(bundle, context.mapping, |set, role, checks| {
            self.verify_set(set, role, context, checks)
        })
    }

    fn verify_set(
        &self,
        set: Arc<DocumentSet>,
        role: &Role,
        context: &Context<'_>,
        checks: &mut Checks,
    ) -> Result<Verified, Refusal> {
        let requirement = self.requirement()?;
        let evidence = Evidence::gather(&set, context.registry, checks)?;
        let Some(requirement) = requirement else {
            let retention = Retention::without_keys(&evidence);
            return Ok(Verified::new(set.clone(), &evidence, Finding::digest_only(), &retention));
        };
        let finding = Weighing::new(requirement, &evidence, role, context, checks).weigh(checks)?;
        let retention =
            Retention::with_keys(&evidence, finding.needed_proofs.clone(), requirement.keys);
        Ok(Verified::new(set.clone(), &evidence, finding, &retention))
    }

    /// What the policy asks of a document's authors, or `None` if it checks no author.
    fn requirement(&self) -> Result<Option<Requirement<'_>>, Refusal> {
        let Some(keys) = &self.keys else { return Ok(None) };
        Ok(Some(Requirement { keys, needed: self.needed()?, release: self.release.as_deref() }))
    }
}
