//! Why a file or a folder is [`Error::Invalid`].

use std::fmt::Display;

use npamp_cc_doc::Bundle;
use npamp_trust::FormatError;

use crate::Error;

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
    #[error("{0}")]
    Json(String),
    #[error("{0}")]
    BindingTag(String),
    #[error("version {0} needs a newer npamp")]
    NewerVersion(u32),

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
