use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use npamp_cc_doc::{DocumentSet, Incomplete, Role, Tree};
use npamp_crypto::{PeerHandle, Registry};
use npamp_model::{Format, usual_path};
use npamp_net::{Config, Receiver};
use npamp_store::{Destination, Marker};
use npamp_trust::{Context, Policy, References};

use super::running::Chores;
use super::{Listening, Running};
use crate::acceptor::Acceptor;
use crate::report::{Backing, Document};
use crate::{Error, ErrorKind, Event, Misuse, Result, Settings, Warning, coverage, mappings, task};

/// Stores what allowed peers push, once it meets a policy and is no rollback.
#[derive(Clone)]
#[non_exhaustive]
pub struct Inbox {
    /// The folder to store in, which a [`Service`](crate::Service) can serve.
    pub dir: PathBuf,
    /// The peers that may push.
    pub allow: Vec<PeerHandle>,
    /// What each document must prove.
    pub policy: Policy,
    /// How to accept associations.
    pub listening: Listening,
    /// The mapping, identity, limits and state.
    pub settings: Settings,
}

struct Clerk {
    dir: PathBuf,
    mapping: Arc<dyn Format>,
    acceptor: Acceptor,
}

impl Inbox {
    /// Takes pushes on a free port of loopback.
    pub fn new(
        dir: impl Into<PathBuf>,
        allow: impl IntoIterator<Item = PeerHandle>,
        policy: Policy,
    ) -> Self {
        Self {
            dir: dir.into(),
            allow: allow.into_iter().collect(),
            policy,
            listening: Listening::default(),
            settings: Settings::default(),
        }
    }

    /// Replaces the default settings.
    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Checks that the folder may be replaced, and listens.
    pub async fn start(&self) -> Result<Running> {
        let inbox = self.clone();
        let config = task::blocking(move || inbox.prepare()).await?;
        Running::start(config, &self.listening, Chores::default()).await
    }

    fn prepare(self) -> Result<Config> {
        let Self { dir, allow, policy, listening, settings } = self;
        if allow.is_empty() {
            return Err(Misuse::NoPusher.into());
        }
        let mapping = match Marker::read(&dir) {
            Ok(Some(_)) => settings.mapping_of(&dir)?,
            _ => settings.mapping.clone().unwrap_or_else(mappings::default),
        };
        let route = listening.route(mapping.clone(), &settings)?;
        let mut config = listening.config(&settings)?;
        config.session.peers = Some(allow);
        Destination::new(&dir, &*mapping).with_timeout(settings.timeout).prepare()?;
        let acceptor = Acceptor { settings, ..Acceptor::new(policy) };
        Ok(config.receive(route, Clerk { dir, mapping, acceptor }))
    }
}

impl Clerk {
    fn accept(&self, role: Role, set: DocumentSet, tree: Option<Tree>) -> Result<Document> {
        let registry = Registry::default();
        let context = Context::new(&*self.mapping, &registry, SystemTime::now());
        let acceptor = self.acceptor.clone().informed(Some(&self.dir))?;
        acceptor.remember(&acceptor.policy.revocations_with([&set]));
        let verified = acceptor.policy.verify(set, &role, &context)?;
        let mut references = References::None;
        if role == Role::Main {
            let tree = tree.map(Arc::new);
            references = verified.verify_tree(tree.as_ref())?;
            coverage::check_listing_came(&verified, &references, tree.is_some())?;
        }
        let limit = acceptor.settings.limits().bundle_size();
        if references.tree().is_some_and(|tree| tree.listing().size() > limit) {
            return Err(Error::Carriage(Incomplete::BundleSize(limit).into()));
        }
        let tree = references.tree().map(|tree| &**tree.tree());
        acceptor.destination(&verified, &self.dir, &*self.mapping)?.store(
            &role,
            &verified.vouched_set(),
            tree,
        )?;
        acceptor.warn_of_dropped(verified.dropped_proofs());
        acceptor.warn_of_unchecked((role == Role::Main).then_some(&verified));
        if matches!(references, References::NotChecked) {
            acceptor.settings.events.warn(Warning::ReferencesNotChecked);
        }
        Ok(Document::new(role, verified, Backing::Peer))
    }
}

impl Receiver for Clerk {
    fn takes_trees(&self) -> bool {
        true
    }

    fn store(
        &self,
        peer: PeerHandle,
        role: Role,
        set: DocumentSet,
        tree: Option<Tree>,
    ) -> Result<(), npamp_cc_doc::Error> {
        if let Err(unnameable) = usual_path(&*self.mapping, &role, &set) {
            return Err(npamp_cc_doc::Error::not_delivered(unnameable.to_string()));
        }
        let document = self.accept(role, set, tree).map_err(|error| for_peer(peer, error))?;
        self.acceptor.settings.events.emit(Event::Received { peer, document: Box::new(document) });
        Ok(())
    }
}

/// A peer hears why its documents were refused, but no local path.
fn for_peer(peer: PeerHandle, error: Error) -> npamp_cc_doc::Error {
    if error.kind() == ErrorKind::NotTrusted {
        return npamp_cc_doc::Error::safety_policy(error.to_string());
    }
    tracing::error!(%peer, "{error}");
    match error {
        Error::Store(error) => error.for_peer(),
        Error::Carriage(error) => error,
        _ => npamp_cc_doc::Error::not_delivered(
            "the receiver cannot store it; its log has the cause",
        ),
    }
}
