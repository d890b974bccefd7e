use std::borrow::Cow;
use std::fmt;

use super::{Document, Node};
use crate::{number, pointer};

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
        self.node().kind
    }

    /// Whether it is a list or a map.
    pub fn is_collection(self) -> bool {
        matches!(self.kind(), Kind::List | Kind::Map)
    }

    /// A string's content, or any other scalar as it was written.
    pub fn text(self) -> Option<&'a str> {
        (!self.is_collection()).then(|| self.document.text_of(self.id.0))
    }

    /// Its content, if it is a string.
    pub fn as_str(self) -> Option<&'a str> {
        (self.kind() == Kind::String).then(|| self.document.text_of(self.id.0))
    }

    /// Its truth, if it is a boolean.
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool)
            .then(|| self.document.text_of(self.id.0).starts_with(['t', 'T']))
    }

    /// A number in JSON's spelling. YAML's `.inf`, `.nan` and a `0x` or `0o` over 128 bits have none.
    pub fn as_json_number(self) -> Option<Cow<'a, str>> {
        if self.kind() != Kind::Number {
            return None;
        }
        number::to_json(self.document.text_of(self.id.0))
    }

    /// A list's items. Any other value has none.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator {
        self.item_slots().iter().map(move |&item| self.at(item))
    }

    /// A map's members in order, with repeated keys. A key such as `200` is given as its text.
    pub fn members(self) -> impl ExactSizeIterator<Item = (&'a str, Self)> + DoubleEndedIterator {
        (0..self.member_slots().sorted.len()).map(move |position| self.member(position))
    }

    /// A map's members in order, without those that a later one of the same key overrides.
    pub fn unique_members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let is_unambiguous = self.document.duplicate_keys.is_empty();
        self.members()
            .enumerate()
            .filter(move |&(position, (key, _))| is_unambiguous || self.find(key) == Some(position))
            .map(|(_, member)| member)
    }

    /// A map's last member with this key, in logarithmic time.
    pub fn get(self, key: &str) -> Option<Self> {
        self.find(key).map(|position| self.member(position).1)
    }

    /// The member or item that one token of a JSON pointer names, once it is unescaped.
    pub fn child(self, token: &str) -> Option<Self> {
        if self.kind() == Kind::Map {
            return self.get(token);
        }
        self.item_slots().get(pointer::index(token)?).map(|&item| self.at(item))
    }

    /// The value that a JSON pointer (RFC 6901) names.
    pub fn pointer(self, pointer: &str) -> Option<Self> {
        let mut tokens = pointer.split('/');
        if tokens.next() != Some("") {
            return None;
        }
        tokens.try_fold(self, |value, token| value.child(&pointer::unescape(token)))
    }

    fn find(self, key: &str) -> Option<usize> {
        let MemberSlots { pairs, sorted } = self.member_slots();
        let key_at = |position: u32| self.document.text_of(pairs[2 * position as usize]);
        let end = sorted.partition_point(|&position| key_at(position) <= key);
        let &last = sorted[..end].last()?;
        (key_at(last) == key).then_some(last as usize)
    }

    fn member(self, position: usize) -> (&'a str, Self) {
        let pairs = self.member_slots().pairs;
        (self.document.text_of(pairs[2 * position]), self.at(pairs[2 * position + 1]))
    }

    fn item_slots(self) -> &'a [u32] {
        match self.node() {
            Node { kind: Kind::List, start, len } => {
                &self.document.slots[start as usize..][..len as usize]
            }
            _ => &[],
        }
    }

    pub(crate) fn member_slots(self) -> MemberSlots<'a> {
        let Node { kind: Kind::Map, start, len } = self.node() else {
            return MemberSlots { pairs: &[], sorted: &[] };
        };
        let (pairs, rest) = self.document.slots[start as usize..].split_at(2 * len as usize);
        MemberSlots { pairs, sorted: &rest[..len as usize] }
    }

    fn at(self, node: u32) -> Self {
        self.document.value(Id(node))
    }

    fn node(self) -> Node {
        self.document.nodes[self.id.0 as usize]
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Kind::Map => f.debug_map().entries(self.members()).finish(),
            Kind::List => f.debug_list().entries(self.items()).finish(),
            Kind::Null => f.write_str("null"),
            Kind::String => write!(f, "{:?}", self.document.text_of(self.id.0)),
            Kind::Bool | Kind::Number => f.write_str(self.document.text_of(self.id.0)),
        }
    }
}

/// Names a value within its [`Document`], without borrowing it.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Id(pub(crate) u32);

/// A set of one document's values, at one bit for each.
#[derive(Clone, Debug, Default)]
pub struct IdSet(Vec<u64>);

impl IdSet {
    /// Adds a value, and says whether it is new.
    pub fn insert(&mut self, id: Id) -> bool {
        let is_new = !self.contains(id);
        let word = id.0 as usize / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (id.0 % 64);
        is_new
    }

    /// Whether a value was added.
    pub fn contains(&self, id: Id) -> bool {
        self.0.get(id.0 as usize / 64).is_some_and(|word| word & (1 << (id.0 % 64)) != 0)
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

pub(crate) struct MemberSlots<'a> {
    /// Each key and its value, in turn.
    pub(crate) pairs: &'a [u32],
    /// The members' positions by key, and equal keys by position.
    sorted: &'a [u32],
}
