use std::time::Duration;

use npamp_model::ListingError;
use npamp_store::export::IndexError;
use npamp_trust::Refusal;
use npamp_wire::Printable;

/// Why a site gave nothing. No message has a URL's query or password, which may be secret.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("{url} is not an https or http URL without a user name")]
    Url { url: String },
    #[error("{url} is plain http, so without a trusted key nothing would vouch for it")]
    Unprotected { url: String },
    #[error("{url} is plain http, so anyone on the way could read the headers")]
    ExposedHeaders { url: String },
    #[error("{url} is at a private address, which the pin does not name")]
    PrivateAddress { url: String },
    #[error("cannot set up HTTPS: {}", Printable(.0))]
    Setup(String),
    #[error("cannot connect to {url}: {}", Printable(.cause))]
    Connect { url: String, cause: String },
    #[error("{url} broke off: {}", Printable(.cause))]
    Transfer { url: String, cause: String },
    #[error("{url} answers with HTTP status {status}")]
    Status { url: String, status: u16 },
    #[error("{url} answers with HTTP status {status}, and asks to retry after {} s, which passes the time limit", .wait.as_secs())]
    RetryLater { url: String, status: u16, wait: Duration },
    #[error("{url} passes the size limit of {limit} octets")]
    TooLarge { url: String, limit: u64 },
    #[error("{url} redirects in a loop, or more than {limit} times")]
    Redirects { url: String, limit: usize },
    #[error("{url} redirects to {to}, which is not https")]
    Downgrade { url: String, to: String },
    #[error("{url} is on another origin than the document")]
    ForeignOrigin { url: String, origin: String },
    #[error("{from} refers to {reference:?}, which is no https or http URL")]
    Reference { from: String, reference: String },
    #[error("{url} is an HTML page, not a document")]
    Page { url: String },
    #[error("{url} is not a document of the mapping {mapping}: {}", Printable(.reason))]
    NotADocument { url: String, mapping: &'static str, reason: String },
    #[error("not trusted: nothing at {url} is signed, since {index} {absence}")]
    NoIndex { url: String, index: String, absence: Absence },
    #[error("{url} cannot be read as an index: {}", Printable(.cause))]
    Index { url: String, cause: IndexError },
    #[error("{url} has documents of the mapping {found:?}, which is not one asked for here")]
    Mapping { url: String, found: String },
    #[error("the index names {url}, for {}, but the host does not have it: its upload is not finished, or the index is an old one in a cache", Printable(.name))]
    Absent { url: String, name: String },
    #[error("DigestMismatch: {url}, for {}, does not match its digest: {cause}", Printable(.name))]
    Digest { url: String, name: String, cause: String },
    #[error("the files that {url} refers to cannot be listed: {}", Printable(.cause))]
    Listing { url: String, cause: ListingError },
    #[error("{code}: {0}", code = .0.code())]
    Carriage(#[from] npamp_cc_doc::Error),
    #[error("not trusted: {0}")]
    Untrusted(#[from] Refusal),
}

/// What a host had in the place of an index.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Absence {
    #[error("answers with HTTP status {0}")]
    Status(u16),
    #[error("is a catch-all page, not an index")]
    CatchAll,
    #[error("is the index of another document")]
    OtherDocument,
}
