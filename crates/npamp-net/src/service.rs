//! Answering a peer: a provider's sets, the log of who fetched them, and the receiver of its pushes.

use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_cc_doc::{
    DocumentSet, Error, Exchange, Incomplete, ProtocolId, RestAnswer, Role, Selector, Tree,
};
use npamp_crypto::{PeerHandle, ProofAlg};
use npamp_model::Listing;
use npamp_wire::Printable;

use crate::compressor;
use crate::config::Shared;

/// The outcome of a job that a request started.
pub(crate) enum Answer {
    Found(Exchange, Result<Arc<DocumentSet>, Error>),
    Stored(Exchange, Result<(), Error>),
}

/// The files that a peer has pushed on one association, which wait for their main document.
#[derive(Default)]
pub(crate) struct PushedFiles {
    files: Vec<DocumentSet>,
    size: u64,
}

impl PushedFiles {
    pub(crate) fn add(&mut self, shared: &Shared, file: DocumentSet) -> Result<(), Error> {
        let limit = shared.link.carriage.limits.bundle_size();
        self.size = self.size.saturating_add(file.octets().len() as u64);
        if self.size > limit {
            *self = Self::default();
            return Err(Incomplete::BundleSize(limit).into());
        }
        if self.files.len() == Listing::MAX_FILES {
            *self = Self::default();
            return Err(Error::not_delivered(format!(
                "a tree has at most {} files",
                Listing::MAX_FILES
            )));
        }
        self.files.push(file.without_proofs());
        Ok(())
    }

    /// All of them, if `set` comes with a listing.
    fn take_for(&mut self, set: &DocumentSet) -> Vec<DocumentSet> {
        if set.proofs().iter().any(|proof| proof.alg == ProofAlg::TREE_LISTING) {
            return std::mem::take(self).files;
        }
        Vec::new()
    }
}

pub(crate) fn look_up(
    shared: &Arc<Shared>,
    exchange: Exchange,
    id: ProtocolId,
    selector: Selector,
    peer: Option<PeerHandle>,
    visitor: Option<Visitor>,
) -> BoxFuture<'static, Answer> {
    let provider = service(&shared.providers, id);
    let route = shared.link.carriage.routes.iter().find(|route| route.protocol_id() == id);
    let mapping = route.map_or("", |route| route.mapping().name());
    let shared = shared.clone();
    let found = async move {
        let bundle = provider?.bundle(selector.entry.as_deref()).await?;
        let may_pull = |pull: &Selector| {
            peer.is_some_and(|peer| shared.link.carriage.allows_unasked(peer, id, pull))
        };
        let RestAnswer { set, spared, .. } = bundle.select_with_rest(&selector, may_pull)?;
        if selector.compressed {
            compressor::prepare(&set, &bundle, &selector).await;
            for (pull, part) in &spared {
                compressor::prepare(part, &bundle, pull).await;
            }
        }
        if let Some(visitor) = visitor {
            // An answer may leave out what the peer holds, which would not say what it asked for.
            let whole =
                if selector.file.is_some() { &set } else { bundle.get(selector.role.as_ref())? };
            visitor.log(mapping, &selector, whole);
            spared.iter().for_each(|(pull, part)| visitor.log(mapping, pull, part));
        }
        Ok(set)
    };
    found.map(|found| Answer::Found(exchange, found)).boxed()
}

pub(crate) fn store(
    shared: &Shared,
    exchange: Exchange,
    id: ProtocolId,
    peer: PeerHandle,
    set: DocumentSet,
    pushed: &mut PushedFiles,
) -> BoxFuture<'static, Answer> {
    let receiver = service(&shared.receivers, id);
    let files = pushed.take_for(&set);
    let stored = tokio::task::spawn_blocking(move || hand_over(&*receiver?, peer, set, &files));
    let failed = |_| Err(Error::not_delivered("the receiver failed"));
    stored.map(move |stored| Answer::Stored(exchange, stored.unwrap_or_else(failed))).boxed()
}

fn hand_over(
    receiver: &dyn Receiver,
    peer: PeerHandle,
    set: DocumentSet,
    files: &[DocumentSet],
) -> Result<(), Error> {
    let role = Role::of_doc_id(set.doc_id())?;
    if role != Role::Main || !receiver.takes_trees() {
        return receiver.store(peer, role, set, None);
    }
    let (main, mut tree) = Tree::split_from(set)?;
    if let Some(tree) = &mut tree {
        files.iter().chain([&main]).for_each(|file| tree.insert(file));
    }
    receiver.store(peer, role, main, tree)
}

fn service<T: Clone>(services: &[(ProtocolId, T)], id: ProtocolId) -> Result<T, Error> {
    let found = services.iter().find(|(found, _)| *found == id);
    found
        .map(|(_, service)| service.clone())
        .ok_or_else(|| Error::not_delivered("nothing answers this protocol"))
}

/// The `tracing` target of the [access log](crate::Config::access_log).
pub const ACCESS_LOG: &str = "npamp::access";

#[derive(Clone, Copy)]
pub(crate) struct Visitor {
    pub(crate) address: SocketAddr,
    pub(crate) peer: PeerHandle,
}

impl Visitor {
    /// `set` is about to be sent. Its entry exists, so no stranger chose that text.
    pub(crate) fn log(self, mapping: &str, selector: &Selector, set: &DocumentSet) {
        tracing::info!(
            target: ACCESS_LOG,
            address = %self.address,
            peer = %self.peer,
            mapping,
            entry = selector.entry.as_deref().map(Printable).map(tracing::field::display),
            document = %Printable(String::from_utf8_lossy(set.doc_id())),
            digest = %set.digest(),
            size = set.octets().len(),
            "served"
        );
    }
}

/// Takes the sets that peers push. A closure of the peer, the role and the set is one that takes no trees.
pub trait Receiver: Send + Sync + 'static {
    /// Checks and stores a set, which matches its digest but whose proofs are not verified.
    ///
    /// It may block. The peer gets the outcome, and its next push waits for it.
    /// A main document's `tree` has the listing that came with it, and the files that were pushed
    /// before it. Some may be missing, or not be listed.
    fn store(
        &self,
        peer: PeerHandle,
        role: Role,
        set: DocumentSet,
        tree: Option<Tree>,
    ) -> Result<(), Error>;

    /// Whether peers may push trees. If not, [`store`](Self::store) never gets one.
    fn takes_trees(&self) -> bool {
        false
    }
}

impl<F> Receiver for F
where
    F: Fn(PeerHandle, Role, DocumentSet) -> Result<(), Error> + Send + Sync + 'static,
{
    fn store(
        &self,
        peer: PeerHandle,
        role: Role,
        set: DocumentSet,
        _: Option<Tree>,
    ) -> Result<(), Error> {
        self(peer, role, set)
    }
}
