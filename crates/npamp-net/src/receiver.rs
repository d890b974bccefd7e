use npamp_cc_doc::{DocumentSet, Error, Role};
use npamp_crypto::PeerHandle;

/// Takes the sets that peers push. A closure with these arguments is one.
pub trait Receiver: Send + Sync + 'static {
    /// Checks and stores a set, which matches its digest but whose proofs are not verified.
    ///
    /// It may block. The peer gets the outcome, and its next push waits for it.
    fn store(&self, peer: PeerHandle, role: Role, set: DocumentSet) -> Result<(), Error>;
}

impl<F> Receiver for F
where
    F: Fn(PeerHandle, Role, DocumentSet) -> Result<(), Error> + Send + Sync + 'static,
{
    fn store(&self, peer: PeerHandle, role: Role, set: DocumentSet) -> Result<(), Error> {
        self(peer, role, set)
    }
}
