use crate::{Error, Id, Kind, Value, json, yaml};

/// One parsed document. It is three flat buffers, so dropping it does not recurse.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) nodes: Vec<Node>,
    /// A list's items. For a map: each key and value in turn, then its positions sorted by key.
    pub(crate) slots: Vec<u32>,
    /// The text of every scalar.
    pub(crate) text: String,
    pub(crate) root: Id,
    pub(crate) format: Format,
    pub(crate) duplicate_keys: Vec<String>,
}

impl Document {
    /// The longest input, in octets.
    pub const MAX_LEN: usize = 128 << 20;
    /// The most lists and maps inside each other, with aliases expanded.
    pub const MAX_DEPTH: usize = 128;
    /// The most that aliases may stand for. A value counts as its text and 8 octets more.
    pub const MAX_EXPANSION: usize = 64 << 20;
    /// The most members that merge keys may bring in, for each octet of input.
    pub const MAX_MERGED_PER_OCTET: usize = 4;
    /// The most repeated keys that are reported.
    pub const MAX_DUPLICATE_KEYS: usize = 16;

    /// Reads JSON, or else YAML, past any BOM.
    pub fn parse(octets: &[u8]) -> Result<Self, Error> {
        let text = decode(octets)?;
        let not_json = match json::validate(text) {
            Ok(valid) => return json::read(valid),
            Err(error) => error,
        };
        match yaml::read(text) {
            Err(Error::Yaml(_)) if text.trim_start().starts_with(['{', '[']) => Err(not_json),
            outcome => outcome,
        }
    }

    /// The outermost value. That of an empty document is null.
    pub fn root(&self) -> Value<'_> {
        self.value(self.root)
    }

    /// The value with this id.
    ///
    /// # Panics
    /// An id from another document may panic when the value is used.
    pub fn value(&self, id: Id) -> Value<'_> {
        Value { document: self, id }
    }

    /// The grammar that it was read by.
    pub fn format(&self) -> Format {
        self.format
    }

    /// JSON pointers to the first keys that a map repeats. Readers disagree on which value counts.
    pub fn duplicate_keys(&self) -> &[String] {
        &self.duplicate_keys
    }

    pub(crate) fn text_of(&self, node: u32) -> &str {
        let Node { start, len, .. } = self.nodes[node as usize];
        &self.text[start as usize..][..len as usize]
    }
}

/// The grammar of a document.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Format {
    /// RFC 8259.
    Json,
    /// YAML 1.2 with the core schema and merge keys.
    Yaml,
}

/// A scalar's range of `text`, or a collection's first slot and its number of items or members.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) start: u32,
    pub(crate) len: u32,
}

pub(crate) fn decode(octets: &[u8]) -> Result<&str, Error> {
    if octets.len() > Document::MAX_LEN {
        return Err(Error::TooLong);
    }
    let text = str::from_utf8(octets).map_err(Error::NotUtf8)?;
    Ok(text.trim_start_matches('\u{feff}'))
}
