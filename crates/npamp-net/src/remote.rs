use std::sync::Arc;

use npamp_bridge::opaque;
use npamp_cc_doc::{
    DocumentSet, Effect, ErrorCode, Incomplete, Known, Mapping, Received, Rest, Role, Route,
    Selector, Tree,
};
use npamp_model::ListedFile;
use npamp_origin::{AtOnce, Head, Held, Origin, Verifier};
use npamp_trust::{Policy, Verified, VerifiedBundle};
use npamp_wire::Channel;
use tokio::sync::{RwLock, oneshot};

use crate::command::{Command, Taken};
use crate::{Association, Error, LocatorError};

/// A peer's documents of one mapping and catalog entry. Clones share the association.
#[derive(Clone)]
pub struct Remote {
    association: Association,
    route: Route,
    pub(crate) entry: Option<String>,
    channel: Channel,
    effect: Effect,
    /// Pulls of sources and files share this, unless one needs the association's memory for itself.
    turn: Arc<RwLock<()>>,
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
        Self {
            association,
            route,
            entry: None,
            channel: Channel::BRIDGE,
            effect: Effect::ReadOnly,
            turn: Arc::default(),
        }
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
        self.verifier(policy).fetch(self, role).await
    }

    /// The main document and its sources, all of one release if there is one.
    ///
    /// Without a release, a source that the peer does not serve is left out.
    ///
    /// Poll it or drop it: sources that wait for it hold up the association.
    pub async fn fetch_all(&self, policy: &Policy) -> Result<VerifiedBundle, Error> {
        self.verifier(policy).fetch_all(self).await
    }

    /// A set that matches its digest. Its proofs are **not** verified.
    pub async fn pull(&self, role: Role) -> Result<DocumentSet, Error> {
        self.pull_set(Selector::new(self.entry.clone(), role), None).await
    }

    /// A document in Class OPAQUE, for which only the association vouches.
    pub async fn pull_opaque(&self, role: Role) -> Result<opaque::Payload, Error> {
        match self.request(Selector::new(self.entry.clone(), role), None).await? {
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

    /// Sends a file of a tree, for the main document that is pushed next with the tree's listing.
    ///
    /// A peer that takes no trees answers MethodUnsupported.
    pub async fn push_file(&self, file: Arc<DocumentSet>) -> Result<(), Error> {
        let command =
            |exchange, reply| Command::PushFile(exchange, self.route.protocol_id(), file, reply);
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

    async fn pull_set(
        &self,
        selector: Selector,
        taken: Option<Taken>,
    ) -> Result<DocumentSet, Error> {
        self.route.binding_tag().ok_or(LocatorError::Opaque)?;
        match self.request(selector, taken).await? {
            Received::Set(set) => Ok(set),
            _ => Err(LocatorError::Opaque.into()),
        }
    }

    /// One of many pulls at once. If together they pass the association's limit, it goes again alone.
    async fn pull_among_others(&self, selector: Selector) -> Result<DocumentSet, Error> {
        let among_others = self.turn.read().await;
        let (_until_return, taken) = oneshot::channel();
        match self.pull_set(selector.clone(), Some(taken)).await {
            Err(Error::Carriage(npamp_cc_doc::Error::SetIncomplete(
                Incomplete::AssociationSize(_),
            ))) => drop(among_others),
            outcome => return outcome,
        }
        let _alone = self.turn.write().await;
        self.pull_set(selector, None).await
    }

    /// A source, of which the peer need not send what is `known`.
    async fn pull_abridged(
        &self,
        id: &str,
        known: Option<Known<'_>>,
    ) -> Result<DocumentSet, Error> {
        let mut selector = Selector::new(self.entry.clone(), Role::Source(id.to_owned()));
        let Some(known) = known else { return self.pull_among_others(selector).await };
        known.declare(&mut selector);
        let answer = self.pull_among_others(selector).await?;
        let carriage = &self.association.shared.link.carriage;
        let set = known.restore(&answer, &carriage.registry)?;
        let limit = carriage.limits.set_size;
        if set.size() > limit {
            return Err(npamp_cc_doc::Error::from(Incomplete::SetSize(limit)).into());
        }
        Ok(set)
    }

    async fn request(&self, selector: Selector, taken: Option<Taken>) -> Result<Received, Error> {
        let (id, effect) = (self.route.protocol_id(), self.effect);
        let command =
            |exchange, reply| Command::Pull { exchange, id, selector, effect, reply, taken };
        self.association.exchange(self.channel, command).await
    }

    fn verifier(&self, policy: &Policy) -> Verifier {
        let carriage = &self.association.shared.link.carriage;
        Verifier::within(policy.clone(), carriage.registry.clone(), &carriage.limits)
    }
}

impl Origin for Remote {
    type Error = Error;

    fn mapping(&self) -> &Arc<dyn Mapping> {
        self.route.mapping()
    }

    async fn pull(&self, role: Role) -> Result<Arc<DocumentSet>, Error> {
        Ok(Arc::new(Remote::pull(self, role).await?))
    }

    async fn pull_head(&self, held: &Held) -> Result<Head, Error> {
        let limits = &self.association.shared.link.carriage.limits;
        let mut selector = Selector::new(self.entry.clone(), Role::Main);
        selector.with_listing = self.mapping().has_trees();
        // Other fetches may share the association.
        let share = limits.association_size / limits.open_sets.max(1) as u64;
        selector.rest = held.rest_wanted(share.min(limits.set_size).min(MAX_EARLY_LEN)).await;
        let (head, rest) = Rest::split_from(&self.pull_set(selector, None).await?);
        held.keep(rest);
        let (main, tree) = Tree::split_from(head)?;
        Ok(Head { main: Arc::new(main), tree })
    }

    async fn pull_file(&self, file: &ListedFile) -> Result<Option<Arc<DocumentSet>>, Error> {
        let selector = Selector::file(self.entry.clone(), file.sha256.clone());
        match self.pull_among_others(selector).await {
            // The peer may have reloaded since it sent the listing.
            Err(Error::Carriage(error)) if error.code() == ErrorCode::NOT_DELIVERED => Ok(None),
            outcome => Ok(Some(Arc::new(outcome?))),
        }
    }

    async fn pull_source(&self, id: &str, held: &Held) -> Result<Option<Arc<DocumentSet>>, Error> {
        let known = held.of_source(id).await;
        let limit = self.association.shared.link.carriage.limits.set_size;
        let doc_id = self.mapping().doc_id(&Role::Source(id.into()));
        if let Some(early) = known.and_then(|known| held.rest()?.source(id, &doc_id, known, limit))
        {
            return Ok(Some(Arc::new(early)));
        }
        let error = match self.pull_abridged(id, known).await {
            Err(Error::Carriage(error)) => error,
            outcome => return Ok(Some(Arc::new(outcome?))),
        };
        let is_restricted = self.mapping().restricted_sources().contains(&id);
        match error.code() {
            ErrorCode::NOT_DELIVERED | ErrorCode::METHOD_UNSUPPORTED => Ok(None),
            ErrorCode::SAFETY_POLICY if is_restricted => Ok(None),
            _ => Err(error.into()),
        }
    }

    /// The association bounds what they hold together.
    fn at_once(&self) -> AtOnce {
        let carriage = &self.association.shared.link.carriage;
        let all = carriage.limits.open_sets.saturating_add(carriage.pulls_ahead);
        AtOnce { sources: all, small_files: all, large_files: all }
    }
}

/// The most that is asked for before the main document has met the policy.
const MAX_EARLY_LEN: u64 = 16 << 20;
