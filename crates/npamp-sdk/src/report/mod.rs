//! What each verb returns. The consumer's reports serialise to the command's `--json`.

mod changes;
mod claims;
mod document;
mod fetched;
mod pins;
mod published;

pub use self::changes::{Changes, Commits, Form, Offered, Showing};
pub use self::claims::Claims;
pub(crate) use self::document::Backing;
pub use self::document::{Document, Peer, Via};
pub use self::fetched::{
    Checked, Entry, Fetched, Listing, Mirrored, Opaque, Protocol, References, Stored, View,
};
pub use self::pins::{
    Approved, Failed, Guarded, Outcome, PinState, PinStatus, Status, Synced, Updated, Withheld,
};
pub use self::published::{Bound, Exported, Published, Revoked, Subject};
use npamp_cc_doc::ErrorCode;
use serde::Serialize;

use crate::ErrorKind;

/// An [`Error`](crate::Error) in the form of the command's `--json`.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    ok: bool,
    exit: u8,
    error: Cause,
}

#[derive(Clone, Debug, Serialize)]
struct Cause {
    name: String,
    /// The code on the wire.
    code: Option<u8>,
    message: String,
    unbound_proofs: Vec<u8>,
}

impl Failure {
    /// A failure of the caller's own, in the same form.
    pub fn new(kind: ErrorKind, message: String) -> Self {
        let error =
            Cause { name: format!("{kind:?}"), code: None, message, unbound_proofs: Vec::new() };
        Self { ok: false, exit: kind as u8, error }
    }

    /// Names it by its code on the wire.
    pub(crate) fn with_code(mut self, code: ErrorCode, unbound_proofs: &[u8]) -> Self {
        self.error.name = code.to_string();
        self.error.code = Some(code.0);
        self.error.unbound_proofs = unbound_proofs.to_vec();
        self
    }
}
