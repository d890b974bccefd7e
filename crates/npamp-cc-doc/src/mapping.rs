//! What a document format adds to CC-DOC: its documents' roles, and its methods.

use std::fmt;

use npamp_bridge::ProtocolId;
use serde::de::DeserializeOwned;

use crate::Error;

/// What one document format adds to CC-DOC. Only the first two methods are required.
///
/// A format has one main document, which may name others, its *sources*, each carried as a set of
/// its own. What the documents mean is the business of `npamp_model::Format`.
pub trait Mapping: Send + Sync + 'static {
    /// The mapping's name, which is also the first segment of a locator's path.
    fn name(&self) -> &'static str;

    /// The main document's file name, which is also its `doc_id`.
    fn file_name(&self) -> &'static str;

    /// The standards-assigned `protocol_id`, if there is one. Otherwise peers agree on one.
    fn assigned_protocol_id(&self) -> Option<ProtocolId> {
        None
    }

    /// The envelope's `method` for an operation, or `None` if the format lacks it.
    fn method(&self, operation: Operation) -> Option<String> {
        operation.conventional_method(self.name())
    }

    /// Other names under which a peer may ask for an operation. They are never sent.
    fn method_aliases(&self, _operation: Operation) -> &'static [&'static str] {
        &[]
    }

    /// What a pull asks for, if its body of at most 1 KiB is in a form of the format's own.
    fn selector(&self, _operation: Operation, _body: &[u8]) -> Option<crate::Selector> {
        None
    }

    /// The sources that a main document names, or why it does not have this format's shape.
    ///
    /// A list longer than [`Bundle::MAX_SOURCES`](crate::Bundle::MAX_SOURCES) may be cut short.
    fn sources(&self, _document: &[u8]) -> Result<Vec<Source>, String> {
        Ok(Vec::new())
    }

    /// The ids of the sources that only peers on a server's allow list may have.
    fn restricted_sources(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether its documents may come with a [`Tree`](crate::Tree) of further files.
    fn has_trees(&self) -> bool {
        false
    }

    /// The `doc_id` of the document in `role`, which [`Role::of_doc_id`] must read back.
    fn doc_id(&self, role: &Role) -> String {
        match role {
            Role::Main => self.file_name().to_owned(),
            Role::Source(id) => format!("{}{id}", crate::mapping::SOURCE_PREFIX),
        }
    }
}

/// A document that a main document names.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// Its id, unique in the main document.
    pub id: String,
    /// Where in a publisher's folder to look for it, in order.
    pub locations: Vec<Location>,
    /// Whether its absence needs no warning.
    pub optional: bool,
}

impl Source {
    /// A source that is expected in one of `locations`.
    pub fn new(id: impl Into<String>, locations: Vec<Location>) -> Self {
        Self { id: id.into(), locations, optional: false }
    }
}

/// A place in the main document's folder.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Location {
    /// A relative path with `/` separators. One that leaves the folder matches nothing.
    Path(String),
    /// As [`Path`](Self::Path), but only if no earlier location has a file.
    Fallback(String),
    /// As [`Path`](Self::Path), for a name that another source of the document may want too.
    Guess {
        /// The file's name.
        name: String,
        /// What the document refers to. Sources with different references never share the file.
        reference: String,
    },
}

/// Parses a JSON document past any BOM. The octets that are signed and carried keep it.
pub fn parse_json<T: DeserializeOwned>(document: &[u8]) -> Result<T, String> {
    let text =
        str::from_utf8(document).map_err(|error| format!("it is not UTF-8 text: {error}"))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        match error.is_data() {
            true => format!("it has another shape: {error}"),
            false => format!("it is not valid JSON: {error}"),
        }
    })
}

/// The part that a document plays among those published together.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Role {
    /// The main document.
    Main,
    /// The source with this id.
    Source(String),
}

impl Role {
    /// The role of a pushed set. Any `doc_id` but `source/<id>` is the main document's.
    pub fn of_doc_id(doc_id: &[u8]) -> Result<Self, Error> {
        match doc_id.strip_prefix(SOURCE_PREFIX.as_bytes()).map(str::from_utf8) {
            None => Ok(Self::Main),
            Some(Ok(id)) if !id.is_empty() => Ok(Self::Source(id.to_owned())),
            Some(_) => Err(Error::not_delivered("a source's id must be UTF-8 text")),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Main => f.write_str("the main document"),
            Self::Source(id) => write!(f, "source {id:?}"),
        }
    }
}

/// What a request asks for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Operation {
    /// The main document.
    Get,
    /// A source.
    GetSource,
    /// That the set which follows be stored.
    Push,
    /// A file of a tree.
    GetFile,
    /// That the file which follows be kept for the main document that comes after it.
    PushFile,
}

impl Operation {
    pub(crate) const ALL: [Self; 5] =
        [Self::Get, Self::GetSource, Self::Push, Self::GetFile, Self::PushFile];

    /// `NAME/get`, `NAME/source/get`, `NAME/push`, `NAME/file/get` or `NAME/file/push`.
    pub fn conventional_method(self, name: &str) -> Option<String> {
        let verb = match self {
            Self::Get => "get",
            Self::GetSource => "source/get",
            Self::Push => "push",
            Self::GetFile => "file/get",
            Self::PushFile => "file/push",
        };
        Some(format!("{name}/{verb}"))
    }
}

pub(crate) const SOURCE_PREFIX: &str = "source/";
