use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use npamp_bridge::ProtocolId;
use npamp_crypto::Registry;

use crate::{
    Agreement, AgreementError, Authorizer, BindingTag, Effect, Mapping, Operation, Request,
    Selector,
};
use npamp_crypto::PeerHandle;

/// What an [`Endpoint`](crate::Endpoint) carries, and within which bounds.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The protocols carried, each under its own `protocol_id`.
    pub routes: Vec<Route>,
    /// The bounds.
    pub limits: Limits,
    /// The digests and proof kinds that are recognised.
    pub registry: Registry,
    /// Who may pull and push.
    pub authorizer: Arc<dyn Authorizer>,
    /// The most document octets in one emitted frame that is not compressed, up to 500 KiB.
    pub chunk_len: usize,
    /// How many pulls are sent beyond [`Limits::open_sets`], to wait at the peer and not here.
    ///
    /// That spares their round trips. Their time limits start when their turn comes.
    pub pulls_ahead: usize,
}

impl Config {
    /// Whether `peer` would be allowed this pull, if it made it with no label, and it changes no state.
    pub fn allows_unasked(&self, peer: PeerHandle, id: ProtocolId, pull: &Selector) -> bool {
        let Some(route) = self.routes.iter().find(|route| route.protocol_id() == id) else {
            return false;
        };
        let request =
            Request { peer, mapping: &**route.mapping(), selector: Some(pull), label: None };
        !self.authorizer.is_mutating(&request)
            && self.authorizer.authorize(&request, Effect::ReadOnly).is_ok()
    }
}

impl Default for Config {
    fn default() -> Self {
        let (limits, registry) = Default::default();
        let authorizer = Arc::new(());
        Self {
            routes: Vec::new(),
            limits,
            registry,
            authorizer,
            chunk_len: 64 << 10,
            pulls_ahead: 0,
        }
    }
}

/// A consumer's bounds. Passing one is SetIncomplete.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The octets of one document and its proofs.
    pub set_size: u64,
    /// The octets of all sets being assembled on one association.
    pub association_size: u64,
    /// Sets in progress for each end's requests. Further pulls, and our own pushes, wait.
    pub open_sets: usize,
    /// The longest that a set may go without gaining an octet. For a pull, any pull's octet counts.
    pub stall: Duration,
    /// The longest that a set may take.
    pub set_time: Duration,
}

impl Limits {
    /// The most octets in a document and its sources, and again in the files that they refer to.
    pub fn bundle_size(&self) -> u64 {
        self.set_size.saturating_mul(4).max(self.association_size.saturating_mul(2))
    }
}

impl Default for Limits {
    fn default() -> Self {
        let (stall, set_time) = (Duration::from_secs(30), Duration::from_mins(10));
        Self { set_size: 128 << 20, association_size: 256 << 20, open_sets: 16, stall, set_time }
    }
}

/// One mapping under one `protocol_id`, in Class DOC or Class OPAQUE.
#[derive(Clone)]
pub struct Route {
    mapping: Arc<dyn Mapping>,
    protocol_id: ProtocolId,
    binding_tag: Option<BindingTag>,
    /// The peer's operations that this end answers, with their methods.
    answered: Vec<(Operation, String)>,
}

impl Route {
    /// Class DOC. This end can pull and push, and answers nothing yet.
    pub fn new(
        mapping: Arc<dyn Mapping>,
        Agreement { binding_tag, protocol_id }: Agreement,
    ) -> Result<Self, AgreementError> {
        match mapping.assigned_protocol_id() {
            Some(assigned) if assigned != protocol_id => Err(AgreementError::Assigned(assigned)),
            None if !protocol_id.is_provisional() => {
                Err(AgreementError::NotProvisional(protocol_id))
            }
            _ => Ok(Self {
                mapping,
                protocol_id,
                binding_tag: Some(binding_tag),
                answered: Vec::new(),
            }),
        }
    }

    /// Class OPAQUE, which takes the `protocol_id` after the mapping's own and needs no tag.
    pub fn opaque(
        mapping: Arc<dyn Mapping>,
        doc_protocol_id: ProtocolId,
    ) -> Result<Self, AgreementError> {
        let protocol_id = ProtocolId(doc_protocol_id.0.saturating_add(1));
        if !doc_protocol_id.is_experimental() || !protocol_id.is_experimental() {
            return Err(AgreementError::NoOpaque(doc_protocol_id));
        }
        Ok(Self { mapping, protocol_id, binding_tag: None, answered: Vec::new() })
    }

    /// Also answers the peer's pulls, and those of a tree's files if the mapping has trees.
    pub fn serving(self) -> Self {
        self.answering(|operation| matches!(operation, Operation::Get | Operation::GetSource))
            .answering_of_files(Operation::GetFile)
    }

    /// Also takes the peer's pushes, in Class DOC.
    pub fn receiving(self) -> Self {
        let bound = self.binding_tag.is_some();
        self.answering(|operation| bound && operation == Operation::Push)
    }

    /// Also takes pushes of a tree's files, if the mapping has trees.
    pub fn receiving_files(self) -> Self {
        self.answering_of_files(Operation::PushFile)
    }

    /// The operation that a peer asks for by `method`, if this end answers it.
    pub(crate) fn operation(&self, method: &str) -> Option<Operation> {
        self.answered().find(|(_, answered)| *answered == method).map(|(operation, _)| operation)
    }

    fn answering_of_files(self, wanted: Operation) -> Self {
        let has_trees = self.binding_tag.is_some() && self.mapping.has_trees();
        self.answering(|operation| has_trees && operation == wanted)
    }

    fn answering(mut self, wanted: impl Fn(Operation) -> bool) -> Self {
        for operation in Operation::ALL.into_iter().filter(|&operation| wanted(operation)) {
            let Some(method) = self.mapping.method(operation) else { continue };
            self.answered.push((operation, method));
            for &alias in self.mapping.method_aliases(operation) {
                self.answered.push((operation, alias.to_owned()));
            }
        }
        self
    }

    /// The mapping.
    pub fn mapping(&self) -> &Arc<dyn Mapping> {
        &self.mapping
    }

    /// The `protocol_id` on the wire.
    pub fn protocol_id(&self) -> ProtocolId {
        self.protocol_id
    }

    /// The DocumentBinding tag; `None` in Class OPAQUE.
    pub fn binding_tag(&self) -> Option<BindingTag> {
        self.binding_tag
    }

    /// The operations that this end answers, with their methods.
    pub fn answered(&self) -> impl Iterator<Item = (Operation, &str)> {
        self.answered.iter().map(|(operation, method)| (*operation, method.as_str()))
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Route({} as {})", self.mapping.name(), self.protocol_id)
    }
}
