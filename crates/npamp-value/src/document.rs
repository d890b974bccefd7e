mod value;

use std::collections::BTreeSet;

pub use self::value::{Id, IdSet, Kind, Value};
use crate::Aside;
use crate::asides::AsideList;
use crate::tape::Tape;

/// One parsed document. It is flat, so dropping it does not recurse.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) tape: Tape,
    pub(crate) root: Id,
    pub(crate) format: Format,
    pub(crate) duplicate_keys: Vec<String>,
    pub(crate) asides: AsideList,
    /// The key and value of each merged member that another overrides.
    pub(crate) overridden: BTreeSet<(Id, Id)>,
    pub(crate) disputed_key: Option<Id>,
}

impl Document {
    /// The longest input, in octets.
    pub const MAX_LEN: usize = 128 << 20;
    /// The most lists and maps inside each other, with aliases expanded.
    pub const MAX_DEPTH: usize = 128;
    /// The most that aliases may stand for. A value counts as its text and 8 octets more.
    pub const MAX_EXPANSION: usize = 64 << 20;
    /// The most members that merge keys may bring in, for each octet of input.
    pub const MAX_MERGED_PER_OCTET: usize = 1;
    /// The most repeated keys that are reported. Once their pointers are as long as the input, no
    /// more are.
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
        self.asides.iter()
    }

    /// The members that a merge key offered in vain, since the map had their keys already.
    pub fn overridden_members(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.overridden.iter().map(|&(key, value)| (self.tape.text(key), self.value(value)))
    }

    /// The first unquoted text in YAML's `{…}` or `[…]` that starts with `?`. PyYAML takes what
    /// follows for a key, so `{?a: 1}` has the member `a` there.
    pub fn disputed_key(&self) -> Option<&str> {
        self.disputed_key.map(|key| self.tape.text(key))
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
