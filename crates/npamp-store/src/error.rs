//! Why a file or a folder cannot be read, written or served.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::time::Duration;

use npamp_cc_doc::Bundle;
use npamp_model::SnapshotError;
use npamp_trust::{FormatError, Refusal};
use npamp_wire::Printable;

use crate::looks_like_private_key;

/// A file that cannot be read, written or served. Each message names the file or
/// the document.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("cannot {action} {}: {cause}", Printable(.path))]
    Io { action: &'static str, path: String, cause: io::Error },
    /// The folder for state has no identity, and cannot take one.
    #[error(transparent)]
    Unwritable(Box<Error>),
    #[error("{} has no {name}", Printable(.folder))]
    NoDocument { folder: String, name: String },
    #[error("{} passes the size limit of {limit} octets", Printable(.path))]
    TooLarge { path: String, limit: u64 },
    #[error("{} changed while it was being read", Printable(.0))]
    Unstable(String),
    #[error("{}: {}", Printable(.path), Printable(.cause))]
    Invalid { path: String, cause: crate::Cause },
    /// Proofs that no longer hold, each with the file that changed.
    #[error("{}", Printable(.0.join("; ")))]
    Stale(Vec<String>),
    #[error("{} is listed, but missing", Printable(.path))]
    LostDocument { path: String },
    /// A stored folder's listing, without which nothing says what its documents are.
    #[error("{} {}", Printable(.path), .cause.as_ref().map_or("is missing".into(), |cause| format!("is refused: {}", Printable(cause))))]
    LostListing { path: String, cause: Option<npamp_model::ListingError> },
    #[error("{}: {cause}", Printable(.path))]
    Key { path: String, cause: npamp_crypto::Error },
    #[error(transparent)]
    Crypto(#[from] npamp_crypto::Error),
    /// A release is older than one seen before.
    #[error(transparent)]
    Untrusted(#[from] npamp_trust::Refusal),
    /// A main document came without a source that its release lists.
    #[error("the release lists source {id:?}, which has not arrived; push the whole folder again")]
    MissingSource { id: String },
    /// The folder would hold more sources than can be loaded.
    #[error("the folder would pass the limit of {limit} sources")]
    TooManySources { limit: usize },
    /// The sources that wait for one main document would take too much room.
    #[error("the sources that wait for their main document would pass the limit of {limit} octets")]
    WaitingTooLarge { limit: u64 },
    /// Another process kept a lock for longer than the timeout.
    #[error("gave up after {waited:?} waiting for the lock on {}, which another process holds", Printable(.path))]
    TimedOut { path: String, waited: Duration },
    /// A private key lies, or was named, in the place of a document.
    #[error("{} is a private key, not a document", Printable(.path))]
    PrivateKey { path: String },
    /// A folder has a main document under more than one of its names.
    #[error("{} has {}; name the one that you mean", Printable(.folder), Printable(.names.join(" and ")))]
    SeveralDocuments { folder: String, names: Vec<String> },
    /// The files that references reach cannot be listed.
    #[error("the files that {} refers to cannot be listed: {cause}", Printable(.path))]
    Listing { path: String, cause: npamp_model::ListingError },
    /// An export was to go into a folder that `mirror` or `receive` keeps.
    #[error("{} is replaced whole by each mirror or push; export into another folder", Printable(.path))]
    StoredFolder { path: String },
    /// An export's index cannot be used.
    #[error("{}: {cause}", Printable(.path))]
    Index { path: String, cause: crate::index::IndexError },
    /// A pipe, a device or a folder lies in the place of a file that the caller did not name.
    #[error("{} is not a regular file; remove it", Printable(.path))]
    NotAFile { path: String },
    #[error("the variable {0} is not set, so it gives no key")]
    UnsetVariable(String),
    #[error("the variable {0} is empty, so it gives no key")]
    EmptyVariable(String),
    #[error("env: must be followed by a variable's name, of letters, digits and underscores")]
    VariableName,
    #[error("standard input is empty, so it gives no key")]
    EmptyInput,
    #[error("- is given twice, but standard input holds only one key")]
    InputTaken,
    /// A site has a later release than the one to export, or another with its serial.
    #[error("{} has a release with the serial {held}, which this one, with {offered}, may not replace", Printable(.path))]
    Superseded { path: String, held: u64, offered: u64 },
    /// A site has a release, and the export has none or one of another name.
    #[error("{} has the release {held:?}, and this export has {}", Printable(.path), .offered.as_ref().map_or("none".into(), |name| format!("the release {name:?}")))]
    OtherRelease { path: String, held: String, offered: Option<String> },
    /// A site has a revocation of a key that signed the release to export.
    #[error("{} has revoked a key that signed this release", Printable(.path))]
    RevokedSigner { path: String },
    /// An export would replace or remove a file that no export wrote.
    #[error("{} would be lost, and is not as an export wrote it", Printable(.path))]
    NotOurs { path: String },
    /// The folder to upload holds something that must stay private.
    #[error("{} is {what}, and lies in the folder to upload", Printable(.path))]
    Exposed { path: String, what: &'static str },
    /// An export would take the place of another mapping's.
    #[error("{} holds an entry of {}, which this export would replace", Printable(.path), Printable(.mapping))]
    OtherMapping { path: String, mapping: String },
    /// A store refuses or ignores `If-Match` or `If-None-Match`. Without a cause, its client does.
    #[error("the store of {} made no conditional write, and an upload needs them: {}", Printable(.path), Printable(.cause.as_deref().unwrap_or("its client has none")))]
    NoConditionalWrites { path: String, cause: Option<String> },
    /// An upload replaced the index, and failed among the plain copies.
    #[error("the release is uploaded, but its plain copies are not in step with it: {0}")]
    CopiesBehind(Box<Error>),
}

impl Error {
    /// What to tell a peer. It names no local path.
    pub fn for_peer(&self) -> npamp_cc_doc::Error {
        use npamp_cc_doc::Error::DigestUnstable;
        match self {
            Self::Unstable(_) => DigestUnstable("the files changed while they were read".into()),
            Self::Stale(_) | Self::LostListing { .. } | Self::LostDocument { .. } => {
                DigestUnstable("the stored files do not match their proofs".into())
            }
            Self::Untrusted(refusal) => npamp_cc_doc::Error::safety_policy(refusal.to_string()),
            Self::TimedOut { .. } => {
                npamp_cc_doc::Error::not_delivered("the store is busy; try again")
            }
            Self::MissingSource { .. }
            | Self::TooManySources { .. }
            | Self::WaitingTooLarge { .. } => npamp_cc_doc::Error::not_delivered(self.to_string()),
            _ => npamp_cc_doc::Error::not_delivered("the store failed; its log has the cause"),
        }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { action, path: shown(path.display()), cause }
    }
}

impl From<SnapshotError> for Error {
    fn from(error: SnapshotError) -> Self {
        match error {
            SnapshotError::Listing(cause) => Refusal::MalformedListing(cause).into(),
            SnapshotError::NotInListing(role) => Refusal::NotInListing(role).into(),
            SnapshotError::MissingFile(path) => Refusal::MissingFile(path).into(),
            SnapshotError::UnfitId(role) => Cause::UnfitId.about(role),
        }
    }
}

/// How a message names `path`. Every path in an error or a log passes through here.
pub(crate) fn shown(path: impl Display) -> String {
    // A path is often joined from a user's and a listing's, and would have both of Windows's separators.
    let text = path.to_string().replace(std::path::MAIN_SEPARATOR, "/");
    if looks_like_private_key(&text) {
        return "<a private key, given where its file's name belongs>".to_owned();
    }
    // A URL, given where a path belongs, may have a token in its query.
    match text.split_once('?') {
        Some((url, _)) if url.contains("://") => url.to_owned(),
        _ => text,
    }
}

/// What is wrong with a file or a folder. Each message is a clause about it.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Cause {
    #[error("its name is not UTF-8")]
    NameNotUtf8,
    #[error("it is not UTF-8 text, so it is not a PEM key")]
    KeyNotText,
    #[error("it is a link that leaves the folder; copy the file in")]
    LinkLeaves,
    #[error("it is a link to a hidden file, which may be private; copy the file in")]
    LinkHides,
    #[error("{0}; move it out of the folder, or name it in .gitignore")]
    Withheld(String),
    #[error("{0}; the folder cannot be taken until its owner moves or renames that")]
    NotCarried(String),
    #[error(
        "a reference or a link would bring it in, and git ignores it; remove that, or take it out of .gitignore"
    )]
    ReachesIgnored,
    #[error("it has a pattern that cannot be read: {0}")]
    Pattern(String),
    #[error("it does not hold the document; give a folder above that")]
    NotAbove,
    #[error("it lists a path that leaves the folder")]
    PathLeaves,
    #[error("its id is too long for a file name, or climbs with ..")]
    UnfitId,
    #[error("it passes the limit of {} sources", Bundle::MAX_SOURCES)]
    TooManySources,
    #[error("it names no source {0:?}")]
    NoSuchSource(String),
    #[error(transparent)]
    Set(npamp_cc_doc::Error),
    #[error(transparent)]
    Format(FormatError),
    #[error(transparent)]
    Unreadable(#[from] npamp_model::versioned::Error),
    #[error("{0}")]
    BindingTag(String),

    // A folder that may not be replaced.
    #[error("it would be replaced under the working directory; run this from outside it")]
    HoldsWorkingDirectory,
    #[error("it holds documents of another mapping; choose another folder")]
    OtherMapping,
    #[error(
        "npamp did not store it, and the publisher's files have its name; move it away, or choose another folder"
    )]
    InTheWay,
    #[error("its layout needs a newer npamp")]
    NewerLayout,
    #[error(
        "it holds documents that npamp did not store; choose another folder, or to have them replaced, write {marker:?} in its file .npamp"
    )]
    NotStored { marker: String },

    // A snapshot that looks half-copied.
    #[error("its release has lost its key binding")]
    LostBinding,
    #[error("it has lost its release")]
    LostRelease,
    #[error("it has lost source {0:?}")]
    LostSource(String),
    #[error("it has lost a signature")]
    LostSignature,
    #[error("it is empty, or no longer valid JSON")]
    Truncated,
    #[error("its whole release has the serial {found}, but {served} is in service")]
    BehindService { found: u64, served: u64 },
}

impl Cause {
    /// The error about `subject`, which is a path or a document's role.
    pub fn about(self, subject: impl Display) -> Error {
        Error::Invalid { path: crate::error::shown(subject), cause: self }
    }
}
