#![doc = include_str!("../README.md")]

mod address;
mod cache;
mod checkout;
mod local;
mod store;

use std::io;
use std::time::Duration;

pub use address::Address;
pub use cache::{Cache, History, Limits, is_id};
pub use checkout::{Checkout, Kind};
pub use local::{Commit, File, Ignored, Repository};

/// Why git gave no answer. Its text may be anything that git printed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    /// It does not repeat the address, which may hold a secret.
    #[error("the git address cannot be used: {0}")]
    Address(&'static str),
    #[error("git cannot be run: {0}")]
    Start(io::Error),
    #[error("git gave no object, and may be older than 2.36")]
    TooOld,
    #[error("the cache of git repositories cannot be used: {0}")]
    Cache(io::Error),
    #[error("git knows no commit {0:?} here")]
    UnknownCommit(String),
    #[error("git failed: {0}")]
    Failed(String),
    #[error("git lacks the content of {0:?}")]
    Missing(String),
    #[error("git cannot fetch from {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("git has no access to {url}: {cause}")]
    Denied { url: String, cause: String },
    #[error("git had not finished its fetch after {0:?}, the time limit")]
    TimedOut(Duration),
    #[error("the repository passes the limit of {0} octets in one fetch")]
    TooLarge(u64),
    #[error("the repository passes the limit of {} names", Checkout::MAX_STEPS)]
    TooManyNames,
    #[error("the repository does not offer what was asked for")]
    NotOffered,
    #[error("{url} has no branch, tag or commit {reference:.200?}")]
    UnknownReference { url: String, reference: String },
    #[error("the repository does not have the commit {0}")]
    CommitGone(String),
    #[error("the commit has no {0:.200?}")]
    NoSuchPath(String),
    #[error("{path:.200?} passes the size limit of {limit} octets")]
    FileTooLarge { path: String, limit: u64 },
    #[error("{0:.200?} is a link that leads out of the commit, to nothing, or in a circle")]
    Link(String),
    #[error("{0:.200?} is a submodule, whose files are in another repository")]
    Submodule(String),
    #[error("{0:.200?} is a pointer of Git LFS, whose content is not in the commit")]
    LfsPointer(String),
    #[error("a folder on the way to {0:.200?} has a name that is repeated, or that climbs")]
    Names(String),
}
