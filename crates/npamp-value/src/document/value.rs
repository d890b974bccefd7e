use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use super::Document;
use crate::tape::{Members, Tape};
use crate::{dialect, number, pointer};

/// A value in a [`Document`].
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) document: &'a Document,
    pub(crate) id: Id,
}

impl<'a> Value<'a> {
    /// Its identity in the document. An alias has that of its anchor.
    pub fn id(self) -> Id {
        self.id
    }

    /// Its type.
    pub fn kind(self) -> Kind {
        self.tape().kind(self.id)
    }

    /// Whether it is a list or a map.
    pub fn is_collection(self) -> bool {
        matches!(self.kind(), Kind::List | Kind::Map)
    }

    /// A string's content, or any other scalar as it was written.
    pub fn text(self) -> Option<&'a str> {
        (!self.is_collection()).then(|| self.own_text())
    }

    /// Its content, if it is a string.
    pub fn as_str(self) -> Option<&'a str> {
        (self.kind() == Kind::String).then(|| self.own_text())
    }

    /// Its truth, if it is a boolean.
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.own_text().starts_with(['t', 'T']))
    }

    /// A number in JSON's spelling. YAML's `.inf`, `.nan` and a `0x` or `0o` over 128 bits have none.
    pub fn as_json_number(self) -> Option<Cow<'a, str>> {
        if self.kind() != Kind::Number {
            return None;
        }
        number::to_json(self.own_text())
    }

    /// Whether it is unquoted YAML in which some readers find another type or value than we do.
    ///
    /// To PyYAML, `no` is false, `010` is eight, `1:30` is ninety and `2001-01-01` is a date.
    pub fn is_disputed(self) -> bool {
        self.tape().is_unquoted(self.id) && dialect::is_disputed(self.kind(), self.own_text())
    }

    /// A map with its merge keys as members, as a reader without them sees it. Any other value is
    /// itself.
    pub fn as_written(self) -> Self {
        self.tape().as_written(self.id).map_or(self, |id| self.at(id))
    }

    /// A list's items. Any other value has none.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator {
        let items = self.tape().items(self.id);
        (0..items.len()).map(move |position| self.at(items.get(position)))
    }

    /// A map's members in order, with repeated keys. A key such as `200` is given as its text.
    pub fn members(self) -> impl ExactSizeIterator<Item = (&'a str, Self)> + DoubleEndedIterator {
        self.entries().map(|(key, value)| (key.own_text(), value))
    }

    /// The same with each key as a value, since one of YAML has a type.
    pub fn entries(self) -> impl ExactSizeIterator<Item = (Self, Self)> + DoubleEndedIterator {
        let members = self.tape().members(self.id);
        (0..members.len()).map(move |position| self.entry_at(members, position))
    }

    /// A map's members in order, without those that a later one of the same key overrides.
    pub fn unique_members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.unique_entries().map(|(key, value)| (key.own_text(), value))
    }

    /// The same with each key as a value.
    pub fn unique_entries(self) -> impl Iterator<Item = (Self, Self)> {
        let members = self.tape().members(self.id);
        let is_unambiguous = members.index.len == members.len();
        self.entries()
            .enumerate()
            .filter(move |&(position, (key, _))| {
                is_unambiguous || self.find(members, key.own_text()) == Some(position)
            })
            .map(|(_, entry)| entry)
    }

    /// A map's last member with this key, in logarithmic time.
    pub fn get(self, key: &str) -> Option<Self> {
        self.entry(key).map(|(_, value)| value)
    }

    /// The same with its key as a value.
    pub fn entry(self, key: &str) -> Option<(Self, Self)> {
        let members = self.tape().members(self.id);
        self.find(members, key).map(|position| self.entry_at(members, position))
    }

    /// The member or item that one token of a JSON pointer names, once it is unescaped.
    pub fn child(self, token: &str) -> Option<Self> {
        if self.kind() == Kind::Map {
            return self.get(token);
        }
        let items = self.tape().items(self.id);
        let position = pointer::index(token).filter(|&position| position < items.len())?;
        Some(self.at(items.get(position)))
    }

    /// The value that a JSON pointer (RFC 6901) names.
    pub fn pointer(self, pointer: &str) -> Option<Self> {
        let mut tokens = pointer.split('/');
        if tokens.next() != Some("") {
            return None;
        }
        tokens.try_fold(self, |value, token| value.child(&pointer::unescape(token)))
    }

    fn find(self, members: Members<'_>, key: &str) -> Option<usize> {
        let mut candidates = 0..members.index.len;
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            let position = members.index.get(middle);
            match self.tape().text(members.key(position)).cmp(key) {
                Ordering::Less => candidates.start = middle + 1,
                Ordering::Equal => return Some(position),
                Ordering::Greater => candidates.end = middle,
            }
        }
        None
    }

    fn entry_at(self, members: Members<'_>, position: usize) -> (Self, Self) {
        (self.at(members.key(position)), self.at(members.value(position)))
    }

    /// That of a scalar.
    pub(crate) fn own_text(self) -> &'a str {
        self.tape().text(self.id)
    }

    fn at(self, id: Id) -> Self {
        self.document.value(id)
    }

    fn tape(self) -> &'a Tape {
        &self.document.tape
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Kind::Map => f.debug_map().entries(self.members()).finish(),
            Kind::List => f.debug_list().entries(self.items()).finish(),
            Kind::Null => f.write_str("null"),
            Kind::String => write!(f, "{:?}", self.own_text()),
            Kind::Bool | Kind::Number => f.write_str(self.own_text()),
        }
    }
}

/// Names a value within its [`Document`], without borrowing it.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Id(pub(crate) u32);

impl Id {
    /// Where its record starts in the tape.
    pub(crate) fn offset(self) -> usize {
        self.0 as usize
    }
}

/// A set of one document's values. It takes at most an eighth of the document's memory.
#[derive(Clone, Debug, Default)]
pub struct IdSet(Vec<u64>);

impl IdSet {
    /// Adds a value, and says whether it is new.
    pub fn insert(&mut self, id: Id) -> bool {
        let is_new = !self.contains(id);
        let word = id.offset() / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (id.0 % 64);
        is_new
    }

    /// Whether a value was added.
    pub fn contains(&self, id: Id) -> bool {
        self.0.get(id.offset() / 64).is_some_and(|word| word & (1 << (id.0 % 64)) != 0)
    }
}

/// JSON's six types.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Kind {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool,
    /// A number of any size.
    Number,
    /// A string.
    String,
    /// An array, or sequence.
    List,
    /// An object, or mapping.
    Map,
}
