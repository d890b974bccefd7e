//! What a value is taken for.

use std::hash::{Hash, Hasher};
use std::ptr;

use npamp_cc_doc::{Class, Shape};
use npamp_value::Value;

use crate::files::has_data_extension;

/// A shape, with what it inherits. A value has one by its place, and one for each way to refer to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) shape: &'static Shape,
    pub(crate) class: Class,
    pub(crate) is_guess: bool,
    is_data: bool,
    /// The value is the text of a reference, and the rest describes what it leads to.
    pub(crate) is_reference: bool,
}

impl Reading {
    /// That of a whole file. With no shape, everything in it is `other`.
    pub(crate) fn of_file(shape: Option<&'static Shape>) -> Self {
        let outside = Self {
            shape: &UNDESCRIBED,
            class: Class::Other,
            is_guess: false,
            is_data: shape.is_none(),
            is_reference: false,
        };
        outside.enter(shape)
    }

    pub(crate) fn member(self, key: &str, value: Value<'_>) -> Self {
        let text = value.as_str().filter(|_| !self.is_data);
        // A property named `$ref` is no reference, since its value is a schema and no string.
        if text.is_some() && matches!(key, "$ref" | "$dynamicRef") {
            return Self { is_reference: true, ..self };
        }
        let inner = self.enter(self.shape.member(key));
        if inner.shape.may_embed && text.is_some_and(|text| text.starts_with("data:")) {
            return Self { class: Class::Other, ..inner };
        }
        let is_uri = |text: &str| text.contains(['/', '#']) || has_data_extension(text);
        match inner.shape.refers_to {
            Some(target) if text.is_some_and(is_uri) => {
                Self { is_reference: true, ..inner.enter(Some(target)) }
            }
            _ => inner,
        }
    }

    pub(crate) fn item(self) -> Self {
        self.enter(self.shape.each)
    }

    /// That of what a reference leads to.
    pub(crate) fn target(self) -> Self {
        Self { is_reference: false, ..self }
    }

    /// Whether a file that is not named as JSON or YAML would be taken as text here.
    pub(crate) fn may_be_text(self) -> bool {
        self.is_guess
            || (self.shape.fields.is_empty() && self.shape.each.is_none())
            || self.class == Class::Instruction
    }

    fn enter(self, shape: Option<&'static Shape>) -> Self {
        let shape = shape.unwrap_or(&UNDESCRIBED);
        Self {
            shape,
            class: shape.class.unwrap_or(self.class),
            is_guess: self.is_guess || shape.is_guess,
            is_data: self.is_data || shape.is_data,
            is_reference: false,
        }
    }

    fn identity(&self) -> impl Eq + Hash {
        (ptr::from_ref(self.shape), self.class, self.is_guess, self.is_data, self.is_reference)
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

static UNDESCRIBED: Shape = Shape::inherited();
