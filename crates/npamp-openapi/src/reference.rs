//! Which members are references.

use npamp_value::uri::Uri;
use npamp_value::{Kind, Value};

use crate::context::{Context, Object};
use crate::file::has_data_extension;

/// The longest reference, in octets.
pub(crate) const MAX_LEN: usize = 4096;

/// A text that is a URI reference.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub(crate) text: &'a str,
    pub(crate) usage: Usage,
    /// What it should lead to.
    pub(crate) context: Context,
}

/// How a reference is read. One text may lead to different things in each.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Usage {
    /// It names a part of the description.
    Part,
    /// It is an `externalValue`, and names a file of any content.
    Octets,
    /// It is a `$ref` in data, which only bundlers read.
    Data,
}

impl<'a> Written<'a> {
    /// The reference that a member is, in a map of `context`, in the document of `root`.
    ///
    /// A property named `$ref` is none, since its value is a schema. A number counts, since YAML 1.1
    /// reads some, such as `1e3`, as strings.
    pub(crate) fn of(
        context: Context,
        key: &str,
        value: Value<'a>,
        root: Value<'_>,
    ) -> Option<Self> {
        let text = value.text().filter(|_| matches!(value.kind(), Kind::String | Kind::Number))?;
        match (context, key) {
            (_, "$ref") => Some(Self { text, usage: Usage::Part, context }),
            (Context::One(Object::Schema), "$dynamicRef") => Some(Self::to(Object::Schema, text)),
            (_, "$dynamicRef" | "$recursiveRef") if !text.starts_with('#') => {
                Some(Self::to(Object::Schema, text))
            }
            (Context::One(Object::Link), "operationRef") => Some(Self::to(Object::Operation, text)),
            // A `data:` URL holds its content.
            (Context::One(Object::Example), "externalValue") => (!Uri::of(text)
                .has_scheme(&["data"]))
            .then_some(Self { text, usage: Usage::Octets, context: Context::LITERAL }),
            _ if context.member(key, value) != Context::One(Object::SchemaName) => None,
            _ if is_schema_name(text, root) => None,
            _ => Some(Self::to(Object::Schema, text)),
        }
    }

    pub(crate) fn to(object: Object, text: &'a str) -> Self {
        Self { text, usage: Usage::Part, context: Context::One(object) }
    }

    pub(crate) fn in_data(text: &'a str) -> Self {
        Self { text, usage: Usage::Data, context: Context::LITERAL }
    }
}

/// OpenAPI 3.1.1 leaves a mapping to `Dog.yaml` ambiguous. It is a file unless a schema has that name.
fn is_schema_name(text: &str, root: Value<'_>) -> bool {
    if text.contains(['/', '#']) {
        return false;
    }
    let schemas = root.pointer("/components/schemas");
    let looks_like_uri = has_data_extension(text) || text.contains(':');
    !looks_like_uri || schemas.is_some_and(|schemas| schemas.get(text).is_some())
}
