//! How a mapping says what a change to its documents means.

use std::fmt;

use serde::Serialize;

use crate::{Content, File};

/// What a change means for an agent. The order is the rank: the least matters most, and sorts first.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Class {
    /// A duplicate key, a file that does not parse, or a new reference to something not pinned.
    Unreadable,
    /// What a host runs, or may run unasked: a script, a hook, a server's command, a grant of tools.
    Execution,
    /// Where requests or credentials go.
    Destination,
    /// Text that a model reads.
    Instruction,
    /// An operation, tool, flow or parameter is new or differs.
    Capability,
    /// One is gone.
    Removal,
    /// Any other value, or a YAML comment.
    Other,
    /// Nothing but white space, or quoting and an order of keys that change no value.
    Format,
}

impl Class {
    /// Each of them, ranked.
    pub const ALL: &[Self] = &[
        Self::Unreadable,
        Self::Execution,
        Self::Destination,
        Self::Instruction,
        Self::Capability,
        Self::Removal,
        Self::Other,
        Self::Format,
    ];

    /// Its name in every form of a diff.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unreadable => "unreadable",
            Self::Execution => "execution",
            Self::Destination => "destination",
            Self::Instruction => "instruction",
            Self::Capability => "capability",
            Self::Removal => "removal",
            Self::Other => "other",
            Self::Format => "format",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The shapes of a mapping's documents.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Classes {
    /// That of the main document.
    pub main: &'static Shape,
    /// That of each source.
    pub sources: &'static Shape,
    /// That of the parts of other files that no reference reaches.
    pub unreached: &'static Shape,
    /// For a format that takes folders, what each file is. A file of a folder is otherwise read by its extension.
    pub by_file: Option<fn(&File<'_>) -> Content>,
    /// Whether an agent may send to any host that a text names, as one with a shell may.
    pub any_host_is_a_destination: bool,
}

impl Classes {
    /// With no shape but the main document's.
    pub fn new(main: &'static Shape) -> Self {
        Self {
            main,
            sources: &DATA,
            unreached: &DATA,
            by_file: None,
            any_host_is_a_destination: false,
        }
    }

    /// With [`by_file`](Self#structfield.by_file) in place of shapes for documents.
    pub fn by_file(content: fn(&File<'_>) -> Content) -> Self {
        Self { by_file: Some(content), ..Self::new(&DATA) }
    }

    /// Sets [`any_host_is_a_destination`](Self#structfield.any_host_is_a_destination).
    pub fn any_host_is_a_destination(self) -> Self {
        Self { any_host_is_a_destination: true, ..self }
    }

    /// Sets the shape of sources.
    pub fn sources(self, sources: &'static Shape) -> Self {
        Self { sources, ..self }
    }

    /// Sets the shape of what no reference reaches.
    pub fn unreached(self, unreached: &'static Shape) -> Self {
        Self { unreached, ..self }
    }
}

/// What a value is, by where it stands. Shapes are `static`s, so that they can refer to each other.
///
/// A value that no shape describes has the class of the value that holds it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Shape {
    /// The class of a change here, unless it is that of the value that holds this one.
    pub class: Option<Class>,
    /// A map's keywords. The first that matches counts.
    pub fields: &'static [Field],
    /// The shape of a list's items, and of the members that no keyword matches.
    pub each: Option<&'static Shape>,
    /// The members that together identify an item of this list. With none, `name` or `id` does.
    pub key: &'static [&'static str],
    /// How it names the changes inside it.
    pub naming: Option<Naming>,
    /// What it leads to, if it is a string that refers to something as a `$ref` does.
    pub refers_to: Option<&'static Shape>,
    /// What it leads to is always named by a URI, and never by a mere name.
    pub is_uri: bool,
    /// What its keys lead to, where they are URIs.
    pub keys_refer_to: Option<&'static Shape>,
    /// JSON pointers to the maps whose keys are mere names when they are keys of this one.
    pub key_names: &'static [&'static str],
    /// Keys that give a member another shape than [`each`](Self#structfield.each).
    exception: Option<Exception>,
    /// For what no reference reaches: a file whose root has one of these members has that shape.
    pub document: Option<Field>,
    /// Its keywords match in any case, with or without underscores.
    pub is_loosely_spelled: bool,
    /// What it holds is added and removed one by one, and a capability that leaves it is a removal.
    pub is_listing: bool,
    /// What its keys compete for, where a reader takes only the first or the last that fits.
    pub contest: Option<fn(&str) -> String>,
    /// A new order of its items is `other`.
    pub is_unordered: bool,
    /// A `$ref` anywhere inside it is data.
    pub is_data: bool,
    /// A `$ref` anywhere inside it is data by the format, but bundlers follow it.
    pub is_literal: bool,
    /// A `$ref` inside it that has only a fragment starts here.
    pub is_resource: bool,
    /// It gives way wherever a reference says what the value is.
    pub is_guess: bool,
    /// A `data:` URI here is `other`, or has the shape that it refers to, since nothing is fetched.
    pub may_embed: bool,
}

impl Shape {
    /// A value with the class of the one that holds it.
    pub const fn inherited() -> Self {
        Self {
            class: None,
            fields: &[],
            each: None,
            key: &[],
            naming: None,
            refers_to: None,
            is_uri: false,
            keys_refer_to: None,
            key_names: &[],
            exception: None,
            document: None,
            is_loosely_spelled: false,
            is_listing: false,
            contest: None,
            is_unordered: false,
            is_data: false,
            is_literal: false,
            is_resource: false,
            is_guess: false,
            may_embed: false,
        }
    }

    /// A value of this class.
    pub const fn of(class: Class) -> Self {
        Self { class: Some(class), ..Self::inherited() }
    }

    /// Sets [`fields`](Self#structfield.fields).
    pub const fn fields(self, fields: &'static [Field]) -> Self {
        Self { fields, ..self }
    }

    /// Sets [`each`](Self#structfield.each).
    pub const fn each(self, shape: &'static Self) -> Self {
        Self { each: Some(shape), ..self }
    }

    /// Sets [`key`](Self#structfield.key).
    pub const fn key(self, key: &'static [&'static str]) -> Self {
        Self { key, ..self }
    }

    /// Sets [`naming`](Self#structfield.naming).
    pub const fn naming(self, naming: Naming) -> Self {
        Self { naming: Some(naming), ..self }
    }

    /// Sets [`refers_to`](Self#structfield.refers_to).
    pub const fn refers_to(self, shape: &'static Self) -> Self {
        Self { refers_to: Some(shape), ..self }
    }

    /// Sets [`refers_to`](Self#structfield.refers_to) and [`is_uri`](Self::is_uri).
    pub const fn uri_of(self, shape: &'static Self) -> Self {
        Self { refers_to: Some(shape), is_uri: true, ..self }
    }

    /// Sets [`keys_refer_to`](Self#structfield.keys_refer_to) and [`key_names`](Self::key_names).
    pub const fn keys_refer_to(self, shape: &'static Self, names: &'static [&'static str]) -> Self {
        Self { keys_refer_to: Some(shape), key_names: names, ..self }
    }

    /// Gives this shape in place of [`each`](Self#structfield.each) to members with such a key.
    pub const fn except(self, applies_to: fn(&str) -> bool, shape: &'static Self) -> Self {
        Self { exception: Some(Exception { applies_to, shape }), ..self }
    }

    /// Sets [`document`](Self#structfield.document).
    pub const fn document(self, members: &'static [&'static str], shape: &'static Self) -> Self {
        Self { document: Some((members, shape)), ..self }
    }

    /// Sets [`is_loosely_spelled`](Self::is_loosely_spelled).
    pub const fn loosely_spelled(self) -> Self {
        Self { is_loosely_spelled: true, ..self }
    }

    /// Sets [`is_listing`](Self::is_listing) and [`is_unordered`](Self::is_unordered).
    pub const fn listing(self) -> Self {
        Self { is_listing: true, is_unordered: true, ..self }
    }

    /// Sets [`contest`](Self::contest).
    pub const fn contested(self, contest: fn(&str) -> String) -> Self {
        Self { contest: Some(contest), ..self }
    }

    /// Sets [`is_unordered`](Self::is_unordered).
    pub const fn unordered(self) -> Self {
        Self { is_unordered: true, ..self }
    }

    /// Sets [`is_data`](Self::is_data).
    pub const fn data(self) -> Self {
        Self { is_data: true, ..self }
    }

    /// Sets [`is_literal`](Self::is_literal).
    pub const fn literal(self) -> Self {
        Self { is_literal: true, ..self }
    }

    /// Sets [`is_resource`](Self::is_resource).
    pub const fn resource(self) -> Self {
        Self { is_resource: true, ..self }
    }

    /// Sets [`is_guess`](Self::is_guess).
    pub const fn guess(self) -> Self {
        Self { is_guess: true, ..self }
    }

    /// Sets [`may_embed`](Self::may_embed).
    pub const fn embeddable(self) -> Self {
        Self { may_embed: true, ..self }
    }

    /// The shape of a map's member, if it has one.
    pub fn member(&self, key: &str) -> Option<&'static Self> {
        let field = if self.is_loosely_spelled {
            let key = Self::folded(key);
            self.field(|pattern| matches_folded(pattern, &key))
        } else {
            self.field(|pattern| matches(pattern, key))
        };
        let exception = || self.exception.filter(|it| (it.applies_to)(key)).map(|it| it.shape);
        field.or_else(exception).or(self.each)
    }

    /// What the spellings of a key have in common, where a shape is loosely spelled.
    ///
    /// ProtoJSON takes `icon_url` for `iconUrl`. Go takes any case, and so `ſ` for `s`.
    pub fn folded(key: &str) -> String {
        if key.is_ascii() {
            return key.replace('_', "").to_ascii_lowercase();
        }
        let letters = key.chars().filter(|&c| c != '_');
        letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
    }

    fn field(&self, is_match: impl Fn(&str) -> bool) -> Option<&'static Self> {
        let field = self.fields.iter().find(|(patterns, _)| patterns.iter().any(|it| is_match(it)));
        field.map(|&(_, shape)| shape)
    }
}

fn matches(pattern: &str, key: &str) -> bool {
    match pattern.as_bytes() {
        [b'*', end @ ..] => key.as_bytes().ends_with(end),
        [start @ .., b'*'] => key.as_bytes().starts_with(start),
        whole => key.as_bytes() == whole,
    }
}

/// Keywords are ASCII, so they are folded as they are compared.
fn matches_folded(pattern: &str, key: &str) -> bool {
    let word = pattern.bytes().filter(|it| !b"*_".contains(it)).map(|it| it.to_ascii_lowercase());
    let len = word.clone().count();
    let skipped = if pattern.starts_with('*') { key.len().saturating_sub(len) } else { 0 };
    let taken = if pattern.ends_with('*') { len } else { key.len() };
    key.as_bytes()[skipped..].iter().copied().take(taken).eq(word)
}

// Shapes form cycles, which a derived `Debug` would follow.
impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shape").field("class", &self.class).finish_non_exhaustive()
    }
}

/// Keywords, and the shape of their values. A `*` at either end of one stands for any text.
pub type Field = (&'static [&'static str], &'static Shape);

#[derive(Clone, Copy)]
struct Exception {
    applies_to: fn(&str) -> bool,
    shape: &'static Shape,
}

/// How a value gives a label to the changes inside it. Nothing inside a tool or operation does.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Naming {
    /// A tool, flow or skill: this prefix, then its name or id.
    Item(&'static str),
    /// Its members are shared components: this prefix, then the member's key.
    Components(&'static str),
    /// An HTTP path, which is its key.
    Path,
    /// An HTTP operation: its key in capitals, its path, and its `operationId`.
    Operation,
}

static DATA: Shape = Shape::of(Class::Other).data();
