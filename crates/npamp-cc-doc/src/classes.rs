//! How a mapping says what a change to its documents means.

use std::fmt;

use serde::Serialize;

/// What a change means for an agent. The order is the rank: the least matters most, and sorts first.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Class {
    /// A duplicate key, a file that does not parse, or a new reference to something not pinned.
    Unreadable,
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
    /// Nothing but white space, quoting or the order of keys.
    Format,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unreadable => "unreadable",
            Self::Destination => "destination",
            Self::Instruction => "instruction",
            Self::Capability => "capability",
            Self::Removal => "removal",
            Self::Other => "other",
            Self::Format => "format",
        })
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
}

impl Classes {
    /// With no shape but the main document's.
    pub fn new(main: &'static Shape) -> Self {
        Self { main, sources: &DATA, unreached: &DATA }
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
    /// What it holds is added and removed one by one, and a capability that leaves it is a removal.
    pub is_listing: bool,
    /// A new order of its items is `other`.
    pub is_unordered: bool,
    /// A `$ref` anywhere inside it is data.
    pub is_data: bool,
    /// A `$ref` inside it that has only a fragment starts here.
    pub is_resource: bool,
    /// It gives way wherever a reference says what the value is.
    pub is_guess: bool,
    /// A `data:` URI here is `other`, since nothing is fetched.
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
            is_listing: false,
            is_unordered: false,
            is_data: false,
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

    /// Sets [`is_listing`](Self::is_listing) and [`is_unordered`](Self::is_unordered).
    pub const fn listing(self) -> Self {
        Self { is_listing: true, is_unordered: true, ..self }
    }

    /// Sets [`is_unordered`](Self::is_unordered).
    pub const fn unordered(self) -> Self {
        Self { is_unordered: true, ..self }
    }

    /// Sets [`is_data`](Self::is_data).
    pub const fn data(self) -> Self {
        Self { is_data: true, ..self }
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
        let matches = |pattern: &&str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*'))
        {
            (Some(end), _) => key.ends_with(end),
            (_, Some(start)) => key.starts_with(start),
            _ => key == *pattern,
        };
        let field = self.fields.iter().find(|(patterns, _)| patterns.iter().any(matches));
        field.map(|&(_, shape)| shape).or(self.each)
    }
}

// Shapes form cycles, which a derived `Debug` would follow.
impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shape").field("class", &self.class).finish_non_exhaustive()
    }
}

/// Keywords, and the shape of their values. A `*` at either end of one stands for any text.
pub type Field = (&'static [&'static str], &'static Shape);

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
