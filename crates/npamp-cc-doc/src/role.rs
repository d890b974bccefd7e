use std::fmt;

use crate::Error;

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

pub(crate) const SOURCE_PREFIX: &str = "source/";
