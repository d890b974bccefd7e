mod value;

use std::collections::BTreeSet;

pub use self::value::{Id, IdSet, Kind, Value};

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
    /// The text of every aside, one after another.
    pub(crate) aside_text: String,
    pub(crate) asides: Vec<AsideSlot>,
    /// The key and value of each merged member that another overrides.
    pub(crate) overridden: BTreeSet<(u32, u32)>,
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

    /// What its YAML says beside the values. Only [`parse_with_asides`](Self::parse_with_asides)
    /// keeps them.
    pub fn asides(&self) -> impl Iterator<Item = Aside<'_>> {
        self.asides.iter().map(|slot| Aside {
            text: &self.aside_text[slot.start..slot.end],
            line: slot.line,
            place: slot.place,
        })
    }

    /// The members that a merge key offered in vain, since the map had their keys already.
    pub fn overridden_members(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.overridden.iter().map(|&(key, value)| (self.text_of(key), self.value(Id(value))))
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

/// A YAML comment, directive, anchor or tag: text of the file that is in no value.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Aside<'a> {
    /// Its text, from its `#`, `%`, `&` or `!`.
    pub text: &'a str,
    /// Its line, from 1.
    pub line: usize,
    /// How many keys and scalars come before it. White space and quoting do not change that.
    pub place: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct AsideSlot {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) line: usize,
    pub(crate) place: usize,
}

/// A scalar's range of `text`, or a collection's first slot and its number of items or members.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) start: u32,
    pub(crate) len: u32,
}
