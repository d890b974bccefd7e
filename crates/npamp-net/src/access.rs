//! Saying who fetched what.

use std::net::SocketAddr;

use npamp_cc_doc::{DocumentSet, Selector};
use npamp_crypto::PeerHandle;
use npamp_wire::Printable;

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
