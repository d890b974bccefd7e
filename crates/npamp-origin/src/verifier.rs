use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::try_join;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use npamp_cc_doc::{Bundle, DocumentSet, Error, Incomplete, Known, Limits, Mapping, Proof, Role};
use npamp_crypto::{DigestAlg, ProofAlg, Registry};
use npamp_trust::{
    Assurance, Context, Listing, Policy, Refusal, Release, Verified, VerifiedBundle,
};

use crate::files::{Stop, add_files};
use crate::{EarlierCopy, Held, Origin, Recall, Root};

/// Fetches from any [`Origin`], and gives only what meets a policy. It remembers no serial.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verifier {
    /// What each document must prove.
    pub policy: Policy,
    /// The known digests and outside proofs.
    pub registry: Registry,
    /// The most octets in a document, its sources and their proofs; and again in its tree.
    pub bundle_size: u64,
    /// Where to look for a file before it is fetched.
    pub earlier_copy: Option<EarlierCopy>,
    /// Verifies as of this time instead of now, for octets that something else shows to be current.
    pub as_of: Option<SystemTime>,
    /// The revocations that its fetches have seen, which hold for its later ones.
    pub recall: Recall,
}

impl Verifier {
    /// The default registry and limits.
    pub fn new(policy: Policy) -> Self {
        Self::within(policy, Registry::default(), &Limits::default())
    }

    /// Takes the size of a bundle from `limits`.
    pub fn within(policy: Policy, registry: Registry, limits: &Limits) -> Self {
        Self {
            policy,
            registry,
            bundle_size: limits.bundle_size(),
            earlier_copy: None,
            as_of: None,
            recall: Recall::default(),
        }
    }

    /// The document in `role`.
    pub async fn fetch<O: Origin>(&self, origin: &O, role: Role) -> Result<Verified, O::Error> {
        let set = origin.pull(role.clone()).await?;
        let verdict = self.verify_set(origin.mapping(), set, role).await?;
        verdict.map_err(|refusal| origin.refused(refusal))
    }

    /// The main document, its sources and its tree, all of one release if there is one.
    ///
    /// Without a release, a source that the origin does not offer is left out.
    pub async fn fetch_all<O: Origin>(&self, origin: &O) -> Result<VerifiedBundle, O::Error> {
        let held = Held::new(self.earlier_copy.clone());
        let mut root = origin.pull_root(&held).await?;
        for _ in 0..ATTEMPTS {
            let verdict = self.complete(origin, root.clone(), &held).await?;
            if !verdict.as_ref().is_ok_and(is_certainly_whole) {
                // The origin may have changed between two of the pulls.
                let again = origin.pull_root(&held).await?;
                if again != root {
                    root = again;
                    continue;
                }
            }
            return verdict.map_err(|refusal| origin.refused(refusal));
        }
        let reason = "the documents kept changing while they were fetched";
        Err(Error::DigestUnstable(reason.into()).into())
    }

    /// Fetches the sources and files of `root`, but none unless it is trusted.
    async fn complete<O: Origin>(
        &self,
        origin: &O,
        root: Root,
        held: &Held,
    ) -> Result<Verdict<VerifiedBundle>, O::Error> {
        let mapping = origin.mapping();
        let main = match self.verify_set(mapping, root.main.clone(), Role::Main).await? {
            Ok(main) => main,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let listing = match root.tree.as_ref().map(|tree| main.listing_of(tree)).transpose() {
            Ok(listing) => listing.flatten(),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let mut tree = root.tree;
        let ids = main.source_ids(&**mapping);
        // Sources and files share a round trip. The first failure of either ends both.
        let sources = self.pull_sources(origin, &main, ids, held).map_err(Stop::Failed);
        let files = async {
            let (Some(listing), Some(tree)) = (&listing, &mut tree) else { return Ok(()) };
            let roots: BTreeSet<_> =
                listing.roles().filter_map(|role| Some(&listing.root(role)?.sha256)).collect();
            let others = listing.files().filter(|file| !roots.contains(&file.sha256));
            self.check_size(listing).map_err(|error| Stop::Failed(error.into()))?;
            add_files(origin, others.collect(), tree, held).await
        };
        let mut bundle = match try_join(sources, files).await {
            Ok((bundle, ())) => bundle,
            Err(stop) => return stop.into_outcome(),
        };
        if let Some(mut tree) = tree {
            if let Some(listing) = &listing {
                bundle.sets().for_each(|(_, set)| tree.insert(set));
                if let Err(stop) =
                    add_files(origin, listing.files().collect(), &mut tree, held).await
                {
                    return stop.into_outcome();
                }
            }
            bundle.tree = Some(Arc::new(tree));
        }
        let size = bundle.sets().map(|(_, set)| octets_to_hash(set, &self.policy)).sum();
        let recall = self.recall.clone();
        let check = move |policy: Policy, context: &Context<'_>| {
            recall
                .inform(policy, bundle.sets().map(|(_, set)| &**set))
                .verify_bundle(bundle, context)
        };
        Ok(self.verify(mapping, size, check).await?)
    }

    async fn pull_sources<O: Origin>(
        &self,
        origin: &O,
        main: &Verified,
        ids: Vec<String>,
        held: &Held,
    ) -> Result<Bundle, O::Error> {
        if ids.len() > Bundle::MAX_SOURCES {
            let reason =
                format!("the document passes the limit of {} sources", Bundle::MAX_SOURCES);
            return Err(Error::not_delivered(reason).into());
        }
        let pull = |id: String| async move {
            // Only a release that met the policy can say that a held file is still the source.
            let current =
                main.release().and_then(|release| release.sha256(&Role::Source(id.clone())));
            let document = match current {
                Some(sha256) => held.get(sha256).await,
                None => None,
            };
            let known = Known::new(main.set(), document);
            let found = origin.pull_rest_of_source(&id, known, held).await?;
            Ok::<_, O::Error>(found.map(|set| (id, set)))
        };
        let mut sources =
            std::pin::pin!(stream::iter(ids).map(pull).buffer_unordered(origin.at_once().sources));
        let mut bundle = Bundle::new(main.set().clone());
        while let Some(source) = sources.try_next().await? {
            // If the release needs an absent one, verification says so.
            bundle.sources.extend(source);
            if bundle.size() > self.bundle_size {
                return Err(Error::from(Incomplete::BundleSize(self.bundle_size)).into());
            }
        }
        Ok(bundle)
    }

    fn check_size(&self, listing: &Listing) -> Result<(), Error> {
        if listing.size() > self.bundle_size {
            return Err(Incomplete::BundleSize(self.bundle_size).into());
        }
        Ok(())
    }

    async fn verify_set(
        &self,
        mapping: &Arc<dyn Mapping>,
        set: Arc<DocumentSet>,
        role: Role,
    ) -> Result<Verdict<Verified>, Error> {
        let size = octets_to_hash(&set, &self.policy);
        let recall = self.recall.clone();
        let check = move |policy, context: &Context<'_>| {
            recall.inform(policy, [&*set]).verify(set, &role, context)
        };
        self.verify(mapping, size, check).await
    }

    /// Runs `check`, off the I/O threads if it has much to hash.
    async fn verify<T: Send + 'static>(
        &self,
        mapping: &Arc<dyn Mapping>,
        size: u64,
        check: impl FnOnce(Policy, &Context<'_>) -> Verdict<T> + Send + 'static,
    ) -> Result<Verdict<T>, Error> {
        let Self { policy, registry, as_of, .. } = self.clone();
        let mapping = mapping.clone();
        let run = move || {
            check(
                policy,
                &Context::new(&*mapping, &registry, as_of.unwrap_or_else(SystemTime::now)),
            )
        };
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
        ProofAlg::KEY_BINDING
        | ProofAlg::PUBLIC_KEY
        | ProofAlg::REVOCATION
        | ProofAlg::RELEASE_SIGSTORE => false,
        alg => alg.key_alg(proof.octets.len()).is_none() || !policy.keys().is_empty(),
    };
    let spared = if set.proofs().iter().any(reads_document) { 0 } else { set.octets().len() };
    set.size() - spared as u64
}

const ATTEMPTS: usize = 8;
const BLOCKING_LEN: u64 = 256 << 10;
