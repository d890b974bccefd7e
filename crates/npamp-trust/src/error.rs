use std::time::SystemTime;

use humantime::format_rfc3339_seconds as rfc3339;
use npamp_cc_doc::Role;
use npamp_crypto::{KeyAlg, PeerHandle, ProofAlg};
use npamp_model::ListingError;

use crate::Identity;

/// Why a delivered document is not trusted. No wire code reports this.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Refusal {
    #[error("{what} has {found} of the {needed} required signatures: {}", list(.failures))]
    Unsigned {
        what: &'static str,
        needed: usize,
        found: usize,
        failures: Vec<(PeerHandle, KeyFailure)>,
    },
    #[error(
        "the policy cannot be met: it needs {needed} signatures, and trusts {keys} different keys"
    )]
    Unsatisfiable { needed: usize, keys: usize },
    #[error("proof {index} (proof_alg {alg}) does not hold for this document")]
    InvalidProof { index: usize, alg: ProofAlg },
    #[error("release {0:?} is required, but the set carries no release")]
    NoRelease(String),
    #[error("the set's release cannot be read: {0}")]
    MalformedRelease(FormatError),
    #[error("expected release {expected:?}, but found release {found:?}")]
    WrongName { expected: String, found: String },
    #[error("expected a release of {expected}, but found one of {found:?}")]
    WrongFormat { expected: &'static str, found: String },
    #[error("expected {expected}, but the release lists these octets as {found}")]
    WrongRole { expected: Role, found: Role },
    #[error("the release does not list {0}")]
    NotListed(Role),
    #[error(
        "{role} is not the one in the release: expected sha256:{expected}, found sha256:{found}"
    )]
    WrongDigest { role: Role, expected: String, found: String },
    #[error("the release lists {0}, which is missing")]
    Missing(Role),
    #[error("source {0:?} and the main document come from different releases")]
    MixedRelease(String),
    #[error("release {name:?} expired at {}", rfc3339(*.at))]
    Expired { name: String, at: SystemTime },
    #[error(
        "release {name:?} was rolled back: found serial {found}, but serial {seen} was seen before"
    )]
    Rollback { name: String, seen: u64, found: u64 },
    #[error(
        "release {0:?} was accepted before, and these documents have none, so they may be older"
    )]
    Unreleased(String),
    #[error("release {seen:?} was accepted here before, and this is release {found:?}")]
    Renamed { seen: String, found: String },
    /// A source of a bundle was refused.
    #[error("source {0:?}: {1}")]
    Source(String, Box<Refusal>),
    #[error("the listing of the referenced files is not the one in the release")]
    WrongListing,
    #[error("the release has referenced files, but their listing was not delivered")]
    MissingListing,
    #[error("the listing of the referenced files is refused: {0}")]
    MalformedListing(ListingError),
    #[error("the listing of the referenced files does not have these octets as {0}")]
    NotInListing(Role),
    #[error("the referenced file {0:?} is missing, or is not the one that was listed")]
    MissingFile(String),
    #[error("the file {0:?} is in no listing that met the policy")]
    UnlistedFile(String),
    #[error("a revocation cannot be read: {0}")]
    MalformedRevocation(FormatError),
    #[error("a revocation claims to be signed by {0}, but does not match its signature")]
    FalseRevocation(PeerHandle),
    #[error("for key {root}, {failure}")]
    Revoked { root: PeerHandle, failure: KeyFailure },
    #[error("{what} is not signed by {identity}: {}", .reason.escape_debug())]
    Unattested { what: &'static str, identity: Identity, reason: String },
    #[error("the OMS signature does not hold: {0}")]
    Oms(#[from] npamp_oms::Error),
}

/// Why one trusted key does not vouch for a document.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum KeyFailure {
    #[error("there is no {0} signature")]
    NoSignature(KeyAlg),
    #[error("no {0} signature verifies with it")]
    BadSignature(KeyAlg),
    #[error("the set does not carry the key with this handle")]
    NotCarried,
    #[error("its key binding for {key} expired at {}", rfc3339(*.at))]
    BindingExpired { key: PeerHandle, at: SystemTime },
    #[error("its key binding for {key} is not valid before {}", rfc3339(*.at))]
    BindingNotYetValid { key: PeerHandle, at: SystemTime },
    #[error("its only signer already counts for another trusted key")]
    SharedSigner,
    #[error("the set passes the limit of {0} signatures to try for a document of this size")]
    TooManySignatures(usize),
    #[error(
        "the key bindings pass the limit of {0} signatures that are not its own; remove those that nobody needs"
    )]
    TooManyBindings(usize),
    #[error("it has revoked the signer {key}")]
    Revoked { key: PeerHandle },
    #[error("it has revoked itself")]
    RevokedItself,
    #[error("its key binding for {key} is only for releases named {names:?}")]
    OutOfScope { key: PeerHandle, names: Vec<String> },
}

/// A release, key binding, revocation or history that cannot be read or written.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum FormatError {
    #[error("{0}")]
    Json(String),
    #[error("it passes the size limit of {0} octets")]
    TooLarge(usize),
    #[error("it passes the limit of {0} signatures")]
    TooManySignatures(usize),
    #[error("a payload or signature is not base64")]
    Base64,
    #[error("its type is {0:?}, which this version of npamp does not read")]
    Type(String),
    #[error(transparent)]
    Unreadable(#[from] npamp_model::versioned::Error),
    #[error("it must list one main document, and each source once, with a SHA-256 digest")]
    Subjects,
    #[error("a release's name must have 1 to 255 octets, and no control character")]
    Name,
    #[error(
        "a time must be RFC 3339 with Z or an offset, as in 2030-01-01T00:00:00Z, from 1970 to 9999"
    )]
    Time,
    #[error("a set has more than one release")]
    Several,
    #[error(transparent)]
    Key(#[from] npamp_crypto::Error),
    #[error("a scoped key binding must have 1 to {0} names")]
    Scope(usize),
}

fn list(failures: &[(PeerHandle, KeyFailure)]) -> String {
    failures
        .iter()
        .map(|(key, failure)| format!("for key {key}, {failure}"))
        .collect::<Vec<_>>()
        .join("; ")
}
