use std::sync::Arc;
use std::time::SystemTime;

use futures_util::{StreamExt, TryStreamExt, stream};
use npamp_cc_doc::{Bundle, DocumentSet, Error, Incomplete, Limits, Mapping, Proof, Role};
use npamp_crypto::{DigestAlg, ProofAlg, Registry};
use npamp_trust::{Assurance, Context, Policy, Refusal, Release, Verified, VerifiedBundle};

use crate::Origin;

/// Fetches from any [`Origin`], and gives only what meets a policy. It has no memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verifier {
    /// What each document must prove.
    pub policy: Policy,
    /// The known digests and outside proofs.
    pub registry: Registry,
    /// The most octets in a document, its sources and their proofs.
    pub bundle_size: u64,
}

impl Verifier {
    /// The default registry and limits.
    pub fn new(policy: Policy) -> Self {
        Self::within(policy, Registry::default(), &Limits::default())
    }

    /// A bundle may have four times what an association of these limits assembles at once.
    pub fn within(policy: Policy, registry: Registry, limits: &Limits) -> Self {
        Self { policy, registry, bundle_size: limits.association_size.saturating_mul(4) }
    }

    /// The document in `role`.
    pub async fn fetch<O: Origin>(&self, origin: &O, role: Role) -> Result<Verified, O::Error> {
        let set = origin.pull(role.clone()).await?;
        let verdict = self.verify_set(origin.mapping(), set, role).await?;
        verdict.map_err(|refusal| origin.refused(refusal))
    }

    /// The main document and its sources, all of one release if there is one.
    ///
    /// Without a release, a source that the origin does not offer is left out.
    pub async fn fetch_all<O: Origin>(&self, origin: &O) -> Result<VerifiedBundle, O::Error> {
        let mut main = origin.pull(Role::Main).await?;
        for _ in 0..ATTEMPTS {
            let verdict = self.complete(origin, main.clone()).await?;
            if !verdict.as_ref().is_ok_and(is_certainly_whole) {
                // The origin may have changed between two of the pulls.
                let again = origin.pull(Role::Main).await?;
                if again != main {
                    main = again;
                    continue;
                }
            }
            return verdict.map_err(|refusal| origin.refused(refusal));
        }
        let reason = "the documents kept changing while they were fetched";
        Err(Error::DigestUnstable(reason.into()).into())
    }

    /// Fetches the sources of `main`, but none unless it is trusted.
    async fn complete<O: Origin>(
        &self,
        origin: &O,
        main: Arc<DocumentSet>,
    ) -> Result<Verdict<VerifiedBundle>, O::Error> {
        let mapping = origin.mapping();
        let verdict = self.verify_set(mapping, main.clone(), Role::Main).await?;
        let ids = match verdict {
            Ok(main) => main.source_ids(&**mapping),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let bundle = self.pull_sources(origin, main, ids).await?;
        let size = bundle.sets().map(|(_, set)| octets_to_hash(set, &self.policy)).sum();
        let check = |policy: &Policy, context: &Context<'_>| policy.verify_bundle(bundle, context);
        Ok(self.verify(mapping, size, check).await?)
    }

    async fn pull_sources<O: Origin>(
        &self,
        origin: &O,
        main: Arc<DocumentSet>,
        ids: Vec<String>,
    ) -> Result<Bundle, O::Error> {
        if ids.len() > Bundle::MAX_SOURCES {
            let reason =
                format!("the document passes the limit of {} sources", Bundle::MAX_SOURCES);
            return Err(Error::not_delivered(reason).into());
        }
        let pull = |id: String| async move {
            let found = origin.pull_source(&id).await?;
            Ok::<_, O::Error>(found.map(|set| (id, set)))
        };
        let mut sources =
            std::pin::pin!(stream::iter(ids).map(pull).buffer_unordered(PULLS_AT_ONCE));
        let mut bundle = Bundle::new(main);
        while let Some(source) = sources.try_next().await? {
            // If the release needs an absent one, verification says so.
            bundle.sources.extend(source);
            if bundle.size() > self.bundle_size {
                return Err(Error::from(Incomplete::BundleSize(self.bundle_size)).into());
            }
        }
        Ok(bundle)
    }

    async fn verify_set(
        &self,
        mapping: &Arc<dyn Mapping>,
        set: Arc<DocumentSet>,
        role: Role,
    ) -> Result<Verdict<Verified>, Error> {
        let size = octets_to_hash(&set, &self.policy);
        self.verify(mapping, size, move |policy, context| policy.verify(set, &role, context)).await
    }

    /// Runs `check`, off the I/O threads if it has much to hash.
    async fn verify<T: Send + 'static>(
        &self,
        mapping: &Arc<dyn Mapping>,
        size: u64,
        check: impl FnOnce(&Policy, &Context<'_>) -> Verdict<T> + Send + 'static,
    ) -> Result<Verdict<T>, Error> {
        let Self { policy, registry, .. } = self.clone();
        let mapping = mapping.clone();
        let run = move || check(&policy, &Context::new(&*mapping, &registry, SystemTime::now()));
        if size < BLOCKING_LEN {
            return Ok(run());
        }
        tokio::task::spawn_blocking(run).await.map_err(|_| Incomplete::Cancelled.into())
    }
}

/// What the policy made of something that was delivered.
type Verdict<T> = Result<T, Refusal>;

/// A lone document is whole, and so is a bundle that matches its release.
fn is_certainly_whole(verified: &VerifiedBundle) -> bool {
    let main = verified.main();
    let has_release = match main.assurance() {
        Assurance::Digest => matches!(Release::carried_by(main.set()), Ok(Some(_))),
        _ => main.release().is_some(),
    };
    has_release || verified.bundle().sources.is_empty()
}

/// The document was hashed as it arrived, and that SHA-256 digest is all that a release needs.
fn octets_to_hash(set: &DocumentSet, policy: &Policy) -> u64 {
    let reads_document = |proof: &Proof| match proof.alg {
        ProofAlg::RELEASE => set.digest().alg() != DigestAlg::SHA256,
        ProofAlg::KEY_BINDING | ProofAlg::PUBLIC_KEY => false,
        alg => alg.key_alg(proof.octets.len()).is_none() || !policy.keys().is_empty(),
    };
    let spared = if set.proofs().iter().any(reads_document) { 0 } else { set.octets().len() };
    set.size() - spared as u64
}

const ATTEMPTS: usize = 8;
/// Two sets of the largest size fit an association's limit.
const PULLS_AT_ONCE: usize = 2;
const BLOCKING_LEN: u64 = 256 << 10;
