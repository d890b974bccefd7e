use npamp_cc_doc::{DocumentSet, Error, Role, Tree};
use npamp_crypto::PeerHandle;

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
