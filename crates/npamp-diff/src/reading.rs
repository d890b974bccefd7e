//! What a value is taken for.

use std::hash::{Hash, Hasher};
use std::ptr;

use npamp_model::{Class, Shape};
use npamp_value::{Kind, Value};

use crate::link::looks_like_uri;

/// A shape, with what it inherits. A value has one by its place, and one for each way to refer to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) shape: &'static Shape,
    pub(crate) class: Class,
    pub(crate) is_guess: bool,
    pub(crate) follows: Follows,
    /// The value is the text of a reference, and the rest describes what it leads to.
    pub(crate) is_reference: bool,
    /// The class of that text, for a reference whose field has one whatever it leads to.
    text_class: Option<Class>,
}

/// Who follows a `$ref` in a value. What holds for a value holds inside it too.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Follows {
    Everyone,
    /// It is in an example or a default.
    Bundlers,
    Nobody,
}

impl Reading {
    /// That of a whole file. With no shape, everything in it is `other`.
    pub(crate) fn of_file(shape: Option<&'static Shape>) -> Self {
        let outside = Self {
            shape: &UNDESCRIBED,
            class: Class::Other,
            is_guess: false,
            follows: if shape.is_some() { Follows::Everyone } else { Follows::Nobody },
            is_reference: false,
            text_class: None,
        };
        outside.enter(shape)
    }

    /// Whether the format says what the value is, and it is no example.
    pub(crate) fn is_understood(&self) -> bool {
        !self.is_guess && self.follows == Follows::Everyone
    }

    pub(crate) fn member(self, key: &str, value: Value<'_>) -> Self {
        // A property named `$ref` is no reference, since its value is a schema. A number is one,
        // since YAML 1.1 reads some as strings.
        let text = value.text().filter(|_| matches!(value.kind(), Kind::String | Kind::Number));
        let Some(text) = text else { return self.enter(self.shape.member(key)) };
        let is_reference = match key {
            "$ref" => self.follows != Follows::Nobody,
            "$dynamicRef" => self.follows == Follows::Everyone,
            // Its `#` is a schema around it, and never the whole description.
            "$recursiveRef" => self.follows == Follows::Everyone && !text.starts_with('#'),
            _ => false,
        };
        if is_reference {
            return Self { is_reference, ..self };
        }
        let inner = self.enter(self.shape.member(key));
        if self.follows != Follows::Everyone {
            return inner;
        }
        let is_embedded =
            text.get(..DATA_SCHEME.len()).is_some_and(|it| it.eq_ignore_ascii_case(DATA_SCHEME));
        let Some(target) = inner.shape.refers_to else {
            let is_harmless = inner.shape.may_embed && is_embedded;
            return if is_harmless { Self { class: Class::Other, ..inner } } else { inner };
        };
        if inner.shape.may_embed && is_embedded {
            return inner.enter(Some(target));
        }
        if inner.shape.is_uri {
            return inner.uri_of(target);
        }
        match looks_like_uri(text) {
            true => Self { is_reference: true, ..inner.enter(Some(target)) },
            false => inner,
        }
    }

    /// That of a map's keys, if they are references.
    pub(crate) fn key(self) -> Option<Self> {
        let target = self.shape.keys_refer_to.filter(|_| self.follows == Follows::Everyone)?;
        Some(self.uri_of(target))
    }

    pub(crate) fn item(self) -> Self {
        self.enter(self.shape.each)
    }

    /// That of what a reference leads to.
    pub(crate) fn target(self) -> Self {
        Self { is_reference: false, text_class: None, ..self }
    }

    /// The least class of a reference that has changed. One in data is also read as it stands.
    pub(crate) fn own_class(self) -> Option<Class> {
        self.text_class.or((self.follows == Follows::Bundlers).then_some(self.class))
    }

    /// Whether a file that is not named as JSON or YAML would be taken as text here.
    pub(crate) fn may_be_text(self) -> bool {
        self.is_guess
            || (self.shape.fields.is_empty() && self.shape.each.is_none())
            || self.class == Class::Instruction
    }

    fn uri_of(self, target: &'static Shape) -> Self {
        Self { is_reference: true, text_class: Some(self.class), ..self.enter(Some(target)) }
    }

    fn enter(self, shape: Option<&'static Shape>) -> Self {
        let shape = shape.unwrap_or(&UNDESCRIBED);
        let follows = match shape {
            Shape { is_data: true, .. } => Follows::Nobody,
            Shape { is_literal: true, .. } => Follows::Bundlers,
            _ => Follows::Everyone,
        };
        Self {
            shape,
            class: shape.class.unwrap_or(self.class),
            is_guess: self.is_guess || shape.is_guess,
            follows: self.follows.max(follows),
            is_reference: false,
            text_class: None,
        }
    }

    fn identity(&self) -> impl Eq + Hash {
        let Self { shape, class, is_guess, follows, is_reference, text_class } = *self;
        (ptr::from_ref(shape), class, is_guess, follows, is_reference, text_class)
    }
}

impl PartialEq for Reading {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Reading {}

impl Hash for Reading {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

const DATA_SCHEME: &str = "data:";
static UNDESCRIBED: Shape = Shape::inherited();
