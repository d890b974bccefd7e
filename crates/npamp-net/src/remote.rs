use std::sync::Arc;
use std::time::SystemTime;

use futures_util::{StreamExt, TryStreamExt, stream};
use npamp_bridge::opaque;
use npamp_cc_doc::{
    Bundle, DocumentSet, Effect, ErrorCode, Incomplete, Proof, Received, Role, Route, Selector,
};
use npamp_crypto::{DigestAlg, ProofAlg};
use npamp_trust::{Context, Policy, Refusal, Release, Verified, VerifiedBundle};
use npamp_wire::Channel;

use crate::command::Command;
use crate::{Association, Error, LocatorError};

/// A peer's documents of one mapping and catalog entry. Clones share the association.
#[derive(Clone)]
pub struct Remote {
    association: Association,
    route: Route,
    pub(crate) entry: Option<String>,
    channel: Channel,
    effect: Effect,
}

impl Association {
    /// The peer's documents of the mapping with this name, which must be among our routes.
    pub fn remote(&self, mapping: &str) -> Result<Remote, LocatorError> {
        let route =
            self.shared.link.carriage.routes.iter().find(|route| route.mapping().name() == mapping);
        let route = route.ok_or_else(|| LocatorError::Mapping(mapping.into()))?;
        Ok(Remote::new(self.clone(), route.clone()))
    }
}

impl Remote {
    pub(crate) fn new(association: Association, route: Route) -> Self {
        Self { association, route, entry: None, channel: Channel::BRIDGE, effect: Effect::ReadOnly }
    }

    /// The association underneath.
    pub fn association(&self) -> &Association {
        &self.association
    }

    /// Another entry of the peer's catalog.
    pub fn with_entry(self, entry: Option<String>) -> Self {
        Self { entry, ..self }
    }

    /// Uses the Discovery channel instead of Bridge, or back.
    pub fn with_channel(self, channel: Channel) -> Self {
        Self { channel, ..self }
    }

    /// Labels pulls with `effect`, for a deployment in which retrieval changes state.
    pub fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    /// A document that meets `policy`. Pass it to a [`History`](npamp_trust::History) to refuse rollbacks.
    pub async fn fetch(&self, role: Role, policy: &Policy) -> Result<Verified, Error> {
        let set = self.pull(role.clone()).await?;
        self.verify(octets_to_hash(&set, policy), policy, move |policy, context| {
            policy.verify(set, &role, context)
        })
        .await
    }

    /// The main document and its sources, all of one release if there is one.
    ///
    /// Without a release, a source that the peer does not serve is left out.
    pub async fn fetch_all(&self, policy: &Policy) -> Result<VerifiedBundle, Error> {
        let mut main = Arc::new(self.pull(Role::Main).await?);
        for _ in 0..ATTEMPTS {
            let outcome = self.complete(main.clone(), policy).await;
            // A release that verifies is whole. Anything else may straddle a reload.
            let settled = match &outcome {
                Ok(all) => {
                    all.bundle().sources.is_empty()
                        || !matches!(Release::carried_by(&main), Ok(None))
                }
                Err(Error::Untrusted(_)) => false,
                Err(error) => !is_absent(error),
            };
            if settled {
                return outcome;
            }
            let again = self.pull(Role::Main).await?;
            if again == *main {
                return outcome;
            }
            main = Arc::new(again);
        }
        Err(npamp_cc_doc::Error::DigestUnstable(
            "the documents kept changing while they were fetched".into(),
        )
        .into())
    }

    /// A set that matches its digest. Its proofs are **not** verified.
    pub async fn pull(&self, role: Role) -> Result<DocumentSet, Error> {
        self.route.binding_tag().ok_or(LocatorError::Opaque)?;
        match self.request(role).await? {
            Received::Set(set) => Ok(set),
            _ => Err(LocatorError::Opaque.into()),
        }
    }

    /// A document in Class OPAQUE, for which only the association vouches.
    pub async fn pull_opaque(&self, role: Role) -> Result<opaque::Payload, Error> {
        match self.request(role).await? {
            Received::Opaque(payload) => Ok(payload),
            _ => Err(LocatorError::Missing("class=opaque").into()),
        }
    }

    /// Sends a set, and waits until the peer has stored it.
    pub async fn push(&self, set: Arc<DocumentSet>) -> Result<(), Error> {
        let command =
            |exchange, reply| Command::Push(exchange, self.route.protocol_id(), set, reply);
        self.association.exchange(self.channel, command).await.map(drop)
    }

    /// Queues a small set without proofs as one notification, which nothing confirms.
    pub async fn notify(&self, set: Arc<DocumentSet>) -> Result<(), Error> {
        let command =
            |_, reply| Command::Notify(self.channel, self.route.protocol_id(), set, reply);
        self.association.exchange(self.channel, command).await.map(drop)
    }

    pub(crate) fn route(&self) -> &Route {
        &self.route
    }

    async fn request(&self, role: Role) -> Result<Received, Error> {
        let (id, selector) = (self.route.protocol_id(), Selector::new(self.entry.clone(), role));
        let command = |exchange, reply| Command::Pull(exchange, id, selector, self.effect, reply);
        self.association.exchange(self.channel, command).await
    }

    /// Fetches the sources that a trusted `main` or its release names.
    async fn complete(
        &self,
        main: Arc<DocumentSet>,
        policy: &Policy,
    ) -> Result<VerifiedBundle, Error> {
        let checked = main.clone();
        self.verify(octets_to_hash(&main, policy), policy, move |policy, context| {
            policy.verify(checked, &Role::Main, context)
        })
        .await?;
        let mapping = self.route.mapping();
        let mut ids: Vec<_> = match Release::carried_by(&main).map_err(Refusal::MalformedRelease)? {
            Some(release) => release.unverified().source_ids().map(str::to_owned).collect(),
            None => mapping
                .sources(main.octets())
                .unwrap_or_default()
                .into_iter()
                .map(|source| source.id)
                .collect(),
        };
        ids.retain(|id| !id.is_empty());
        if ids.len() > Bundle::MAX_SOURCES {
            let reason =
                format!("the document passes the limit of {} sources", Bundle::MAX_SOURCES);
            return Err(npamp_cc_doc::Error::not_delivered(reason).into());
        }
        let pull = async |id: String| match self.pull(Role::Source(id.clone())).await {
            Ok(set) => Ok(Some((id, Arc::new(set)))),
            // If the release needs it, verification says so.
            Err(error) if is_absent(&error) => Ok(None),
            Err(Error::Carriage(error))
                if error.code() == ErrorCode::SAFETY_POLICY
                    && mapping.restricted_sources().contains(&&id[..]) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        };
        // Two sets of the largest size fit the association's limit.
        let mut sources = std::pin::pin!(stream::iter(ids).map(pull).buffer_unordered(2));
        let limit = self.association.shared.link.carriage.limits.association_size.saturating_mul(4);
        let mut bundle = Bundle::new(main);
        while let Some(source) = sources.try_next().await? {
            bundle.sources.extend(source);
            if bundle.size() > limit {
                return Err(npamp_cc_doc::Error::from(Incomplete::BundleSize(limit)).into());
            }
        }
        let size = bundle.sets().map(|(_, set)| octets_to_hash(set, policy)).sum();
        self.verify(size, policy, |policy, context| policy.verify_bundle(bundle, context)).await
    }

    /// Runs `check`, off the I/O threads if it has much to hash.
    async fn verify<T: Send + 'static>(
        &self,
        size: u64,
        policy: &Policy,
        check: impl FnOnce(&Policy, &Context<'_>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Error> {
        let (policy, mapping) = (policy.clone(), self.route.mapping().clone());
        let carriage = self.association.shared.link.carriage.clone();
        let run =
            move || check(&policy, &Context::new(&*mapping, &carriage.registry, SystemTime::now()));
        if size < BLOCKING_LEN {
            return Ok(run()?);
        }
        let cancelled = |_| npamp_cc_doc::Error::from(Incomplete::Cancelled);
        Ok(tokio::task::spawn_blocking(run).await.map_err(cancelled)??)
    }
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

fn is_absent(error: &Error) -> bool {
    matches!(error, Error::Carriage(error) if matches!(error.code(), ErrorCode::NOT_DELIVERED | ErrorCode::METHOD_UNSUPPORTED))
}

const ATTEMPTS: usize = 8;
const BLOCKING_LEN: u64 = 256 << 10;
