use std::io;

use npamp_cc_doc::AgreementError;
use npamp_crypto::PeerHandle;
use npamp_trust::Refusal;
use npamp_wire::Printable;

use crate::{Ending, LocatorError};

/// Why a request gave nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The locator does not suit this client or request.
    #[error(transparent)]
    Locator(#[from] LocatorError),
    /// There is no association.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The set was not carried. The message starts with the error's name.
    #[error("{code}: {0}", code = .0.code())]
    Carriage(#[from] npamp_cc_doc::Error),
    /// A query or subscription failed.
    #[error("{code}: {0}", code = .0.code())]
    Discovery(#[from] npamp_disc::Error),
    /// The set was delivered, but does not meet the policy.
    #[error("not trusted: {0}")]
    Untrusted(#[from] Refusal),
    /// A local key or the system's generator failed.
    #[error(transparent)]
    Local(#[from] npamp_crypto::Error),
}

impl From<AgreementError> for Error {
    fn from(error: AgreementError) -> Self {
        Self::Locator(error.into())
    }
}

/// Why there is no association.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum ConnectError {
    #[error("cannot connect to {address}: {}", Printable(.cause))]
    Unreachable { address: String, cause: io::Error },
    #[error("the TLS handshake failed: {}", Printable(.0))]
    Tls(io::Error),
    #[error("the server speaks no generation of N-PAMP that was offered")]
    Generation,
    #[error("the server is {found}, not the peer that the locator names")]
    WrongPeer { found: PeerHandle },
    #[error("the handshake failed: {0}")]
    Handshake(Ending),
    #[error("the peer refused the association: {0}")]
    Refused(Ending),
    #[error("no association was established within the time limit")]
    TimedOut,
}
