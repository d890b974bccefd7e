use npamp_cc_doc::{DocumentSet, Error, Role, Tree};
use npamp_crypto::PeerHandle;

/// Takes the sets that peers push. A closure with these arguments is one.
pub trait Receiver: Send + Sync + 'static {
    /// Checks and stores a set, which matches its digest but whose proofs are not verified.
    ///
    /// It may block. The peer gets the outcome, and its next push waits for it.
    fn store(&self, peer: PeerHandle, role: Role, set: DocumentSet) -> Result<(), Error>;

    /// Whether peers may push trees, which then go to [`store_tree`](Self::store_tree).
    fn takes_trees(&self) -> bool {
        false
    }

    /// As [`store`](Self::store), for a main document with the listing that came with it and the
    /// files that were pushed before it. Some may be missing, or not be listed.
    fn store_tree(&self, _peer: PeerHandle, _main: DocumentSet, _tree: Tree) -> Result<(), Error> {
        Err(Error::not_delivered("this receiver takes no trees"))
    }
}

impl<F> Receiver for F
where
    F: Fn(PeerHandle, Role, DocumentSet) -> Result<(), Error> + Send + Sync + 'static,
{
    fn store(&self, peer: PeerHandle, role: Role, set: DocumentSet) -> Result<(), Error> {
        self(peer, role, set)
    }
}
