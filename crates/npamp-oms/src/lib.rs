#![doc = include_str!("../README.md")]

mod bundle;
mod manifest;
mod signer;

pub use bundle::Bundle;
pub use manifest::Manifest;
pub use signer::Signer;

/// Why a signature does not count, or a signer cannot be read. Each message is a clause, and safe to print.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("there is no skill.oms.sig")]
    Absent,
    #[error("it is malformed: {}", .0.escape_debug())]
    Malformed(String),
    #[error("it has the {what} {found:.100?}, and npamp reads only {known:?}")]
    Unsupported { what: &'static str, found: String, known: &'static str },
    #[error("it was made with {found}, and the policy trusts {trusted}")]
    OtherMethod { found: &'static str, trusted: &'static str },
    #[error("it does not verify with the signer's key")]
    BadSignature,
    #[error("its certificate is not from a trusted root")]
    UnknownIssuer,
    #[error("its certificate, or one above that, has expired or is not valid yet")]
    OutOfTime,
    #[error("its certificate is not for signing code")]
    NotForSigning,
    #[error("its chain of certificates is refused: {0}")]
    Chain(String),
    #[error("{}", .0.escape_debug())]
    Keyless(String),
    #[error("it does not cover {0:.200?}")]
    Unsigned(String),
    #[error("{0:.200?} is not the file that was signed")]
    Changed(String),
    #[error("{0:.200?} was signed, and is missing")]
    Missing(String),
    #[error("it is no ECDSA public key on P-256, P-384 or P-521")]
    NoKey,
    #[error("it holds no X.509 certificate in PEM that can be read")]
    NoCertificate,
}

impl Error {
    fn malformed(reason: impl std::fmt::Display) -> Self {
        Self::Malformed(format!("{:.200}", reason.to_string()))
    }
}

/// Refuses `found` unless it is the one value that is `known`.
fn require(what: &'static str, found: &str, known: &'static str) -> Result<(), Error> {
    if found == known {
        Ok(())
    } else {
        Err(Error::Unsupported { what, found: found.into(), known })
    }
}
