//! The one path from what an origin gives to verified documents.
//!
//! A fetch of everything takes the head first, and makes no other request unless that is trusted.
//! The sources and files that did not come with it then share a round trip, and the policy sees the whole. An origin may change
//! between two pulls, so a fetch that is refused, or that no release holds together, reads the head
//! again, and starts over if that differs.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use futures_util::future::try_join;
use futures_util::{StreamExt, TryStreamExt, stream};
use npamp_cc_doc::{Bundle, DocumentSet, Error, Incomplete, Limits, Proof, Role, Tree};
use npamp_crypto::{DigestAlg, ProofAlg, Registry};
use npamp_model::ListedFile;
use npamp_trust::{
    Assurance, Context, Policy, Refusal, Release, Revocations, Verified, VerifiedBundle,
};

use crate::{EarlierCopy, Head, Held, Origin};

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
    revocations: Arc<Mutex<Revocations>>,
}

/// Why a fetch goes no further.
enum Stop<E> {
    /// The origin did not deliver.
    Failed(E),
    /// What it delivered is not what was signed.
    Refused(Refusal),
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
            revocations: Arc::default(),
        }
    }

    /// The revocations in every set that it or a clone has looked at, accepted or not.
    ///
    /// They hold for its later fetches. Store them for later runs.
    pub fn revocations(&self) -> Revocations {
        self.seen().clone()
    }

    /// The document in `role`.
    pub async fn fetch<O: Origin>(&self, origin: &O, role: Role) -> Result<Verified, O::Error> {
        let set = origin.pull(role.clone()).await?;
        self.verify_set(origin, set, role).await.map_err(|stop| stop.into_error(origin))
    }

    /// The main document, its sources and its tree, all of one release if there is one.
    ///
    /// Without a release, a source that the origin does not offer is left out.
    pub async fn fetch_all<O: Origin>(&self, origin: &O) -> Result<VerifiedBundle, O::Error> {
        let mut held = Held::new(self.earlier_copy.clone());
        let mut head = origin.pull_head(&held).await?;
        for _ in 0..ATTEMPTS {
            let verdict = match self.complete(origin, head.clone(), &held).await {
                Ok(all) if is_certainly_whole(&all) => return Ok(all),
                Err(Stop::Failed(error)) => return Err(error),
                verdict => verdict,
            };
            held = held.without_rest();
            let again = origin.pull_head(&held).await?;
            if again == head {
                return verdict.map_err(|stop| stop.into_error(origin));
            }
            head = again;
        }
        let reason = "the documents kept changing while they were fetched";
        Err(Error::DigestUnstable(reason.into()).into())
    }

    async fn complete<O: Origin>(
        &self,
        origin: &O,
        Head { main, mut tree }: Head,
        held: &Held,
    ) -> Result<VerifiedBundle, Stop<O::Error>> {
        let main = self.verify_set(origin, main, Role::Main).await?;
        let listing = tree.as_ref().map_or(Ok(None), |tree| main.listing_of(tree));
        let listing = listing.map_err(Stop::Refused)?;
        if listing.as_ref().is_some_and(|listing| listing.size() > self.bundle_size) {
            return Err(Stop::carriage(Incomplete::BundleSize(self.bundle_size)));
        }

        let held = held.with_main(main.clone());
        let files = async {
            let (Some(listing), Some(tree)) = (&listing, &mut tree) else { return Ok(()) };
            let roots: BTreeSet<_> =
                listing.roles().filter_map(|role| Some(&listing.root(role)?.sha256)).collect();
            let others = listing.files().filter(|file| !roots.contains(&file.sha256));
            add_files(origin, others.collect(), tree, &held).await
        };
        let (mut bundle, ()) = try_join(self.pull_sources(origin, &main, &held), files).await?;
        if let (Some(listing), Some(tree)) = (&listing, &mut tree) {
            bundle.sets().for_each(|(_, set)| tree.insert(set));
            add_files(origin, listing.files().collect(), tree, &held).await?;
        }
        bundle.tree = tree.map(Arc::new);

        let sets = bundle.sets().map(|(_, set)| set.clone()).collect();
        self.verify(origin, sets, |policy, context| policy.verify_bundle(bundle, context)).await
    }

    async fn pull_sources<O: Origin>(
        &self,
        origin: &O,
        main: &Verified,
        held: &Held,
    ) -> Result<Bundle, Stop<O::Error>> {
        let ids = main.source_ids(&**origin.mapping());
        if ids.len() > Bundle::MAX_SOURCES {
            let reason =
                format!("the document passes the limit of {} sources", Bundle::MAX_SOURCES);
            return Err(Stop::carriage(Error::not_delivered(reason)));
        }
        let pull = |id: String| async move {
            let found = origin.pull_source(&id, held).await.map_err(Stop::Failed)?;
            Ok(found.map(|set| (id, set)))
        };
        let mut sources =
            pin!(stream::iter(ids).map(pull).buffer_unordered(origin.at_once().sources));
        let mut bundle = Bundle::new(main.set().clone());
        while let Some(source) = sources.try_next().await? {
            // If the release needs an absent one, verification says so.
            bundle.sources.extend(source);
            if bundle.size() > self.bundle_size {
                return Err(Stop::carriage(Incomplete::BundleSize(self.bundle_size)));
            }
        }
        Ok(bundle)
    }

    async fn verify_set<O: Origin>(
        &self,
        origin: &O,
        set: Arc<DocumentSet>,
        role: Role,
    ) -> Result<Verified, Stop<O::Error>> {
        self.verify(origin, vec![set.clone()], move |policy, context| {
            policy.verify(set, &role, context)
        })
        .await
    }

    /// Runs `check` knowing the revocations that `sets` carry, off the I/O threads if it has much to hash.
    async fn verify<O: Origin, T: Send + 'static>(
        &self,
        origin: &O,
        sets: Vec<Arc<DocumentSet>>,
        check: impl FnOnce(Policy, &Context<'_>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Stop<O::Error>> {
        let size: u64 = sets.iter().map(|set| octets_to_hash(set, &self.policy)).sum();
        let (verifier, mapping) = (self.clone(), origin.mapping().clone());
        let run = move || {
            let carried = verifier.policy.revocations_with(sets.iter().map(|set| &**set));
            verifier.seen().learn(&carried);
            let policy = verifier.policy.clone().knowing(&verifier.seen());
            let now = verifier.as_of.unwrap_or_else(SystemTime::now);
            check(policy, &Context::new(&*mapping, &verifier.registry, now))
        };
        if size < BLOCKING_LEN {
            return run().map_err(Stop::Refused);
        }
        let verdict = tokio::task::spawn_blocking(run).await;
        verdict.map_err(|_| Stop::carriage(Incomplete::Cancelled))?.map_err(Stop::Refused)
    }

    fn seen(&self) -> MutexGuard<'_, Revocations> {
        self.revocations.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<E: From<Error>> Stop<E> {
    fn carriage(error: impl Into<Error>) -> Self {
        Self::Failed(error.into().into())
    }

    fn into_error(self, origin: &impl Origin<Error = E>) -> E {
        match self {
            Self::Failed(error) => error,
            Self::Refused(refusal) => origin.refused(refusal),
        }
    }
}

/// Adds each of `files` that `tree` lacks, from the earlier copy if it is there.
///
/// It stops at the first that is not as listed, so that an origin cannot make a consumer take a
/// large wrong answer for each of thousands.
async fn add_files<O: Origin>(
    origin: &O,
    files: Vec<&ListedFile>,
    tree: &mut Tree,
    held: &Held,
) -> Result<(), Stop<O::Error>> {
    let mut wanted = BTreeMap::new();
    for file in files {
        if tree.get(&file.sha256).is_some() {
            continue;
        }
        let early = held.rest().and_then(|rest| rest.file(&file.sha256));
        match early.or(held.get(&file.sha256).await) {
            Some(found) => tree.insert(found),
            None => drop(wanted.insert(file.sha256.clone(), file.clone())),
        }
    }

    let (small, large): (Vec<_>, Vec<_>) =
        wanted.into_values().partition(|file| file.size <= SMALL_FILE_LEN);
    let pull_all = |files, at_once| {
        stream::iter(files).map(|file| pull_file(origin, file)).buffer_unordered(at_once)
    };
    let at_once = origin.at_once();
    let mut pulls = pin!(stream::select(
        pull_all(small, at_once.small_files),
        pull_all(large, at_once.large_files)
    ));
    while let Some(file) = pulls.try_next().await? {
        tree.insert(&file);
    }
    Ok(())
}

async fn pull_file<O: Origin>(
    origin: &O,
    file: ListedFile,
) -> Result<Arc<DocumentSet>, Stop<O::Error>> {
    let is_listed = |found: &Arc<DocumentSet>| {
        found.octets().len() as u64 == file.size && found.sha256().hex() == file.sha256
    };
    let found = origin.pull_file(&file).await.map_err(Stop::Failed)?;
    found.filter(is_listed).ok_or(Stop::Refused(Refusal::MissingFile(file.path)))
}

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
const SMALL_FILE_LEN: u64 = 1 << 20;
