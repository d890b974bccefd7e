use npamp_cc_doc::ErrorCode;
use serde::Serialize;

use crate::{Error, ErrorKind};

/// An [`Error`] in the form of the command's `--json`.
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
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let mut failure = Self::new(error.kind(), error.to_string());
        if let Error::Carriage(carriage) = error {
            failure.error.name = carriage.code().to_string();
            failure.error.code = Some(carriage.code().0);
            failure.error.unbound_proofs = carriage.unbound_proofs().to_vec();
        }
        if let Error::Web(npamp_web::Error::Digest { .. }) = error {
            failure.error.name = ErrorCode::DIGEST_MISMATCH.to_string();
            failure.error.code = Some(ErrorCode::DIGEST_MISMATCH.0);
        }
        failure
    }
}
