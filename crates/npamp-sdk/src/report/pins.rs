//! The reports of a project's verbs.

use std::path::PathBuf;

use npamp_diff::Change;
use serde::Serialize;

use super::Document;

/// What differs, ranked. It serialises to `diff --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// Each difference, the gravest class first.
    pub changes: Vec<Change>,
    /// For a project, what each origin offers now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Offered>,
}

/// A version of a pin that a diff showed, and that can now be approved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Offered {
    /// The pin's name.
    pub pin: String,
    /// Names its documents and policy exactly, in hexadecimal.
    pub digest: String,
    /// How many of the changes are its.
    pub changes: usize,
    /// Its main document, unless it came from an MCP server.
    #[serde(skip)]
    pub main: Option<Document>,
}

/// A pin that was added, approved or removed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Approved {
    /// The pin's name.
    pub pin: String,
    /// Its folder.
    pub dir: PathBuf,
    /// The file to give a loader, from which its sources and references resolve; `None` if it was removed.
    pub entry: Option<PathBuf>,
    /// Names its documents and policy exactly; `None` if it was removed.
    pub digest: Option<String>,
    /// Its main document, if it was fetched just now from anything but an MCP server.
    pub main: Option<Document>,
}

/// A pin whose folder matches the lock.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Synced {
    /// The pin's name.
    pub pin: String,
    /// What was wrong with its folder, and has been mended.
    pub mended: Vec<String>,
}

impl Changes {
    pub(crate) fn new(changes: Vec<Change>) -> Self {
        Self { changes, candidates: Vec::new() }
    }
}
