//! Which members are references, and the parts of one.

use npamp_value::Value;

use crate::context::{Context, Object};
use crate::file::has_data_extension;

/// The longest reference, in octets.
pub(crate) const MAX_LEN: usize = 4096;

/// A member whose text is a URI reference.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub(crate) text: &'a str,
    /// What it should lead to.
    pub(crate) context: Context,
}

impl<'a> Written<'a> {
    /// The reference that a member is, in a map of `context`, in the document of `root`.
    ///
    /// A property named `$ref` is none, since its value is a schema and no string.
    pub(crate) fn of(
        context: Context,
        key: &str,
        value: Value<'a>,
        root: Value<'_>,
    ) -> Option<Self> {
        Self::with_text(context, key, value, value.as_str()?, root)
    }

    /// The same, if the member's value were replaced by `text`.
    pub(crate) fn with_text(
        context: Context,
        key: &str,
        value: Value<'_>,
        text: &'a str,
        root: Value<'_>,
    ) -> Option<Self> {
        let schema = Self { text, context: Context::One(Object::Schema) };
        match key {
            "$ref" => Some(Self { text, context }),
            "$dynamicRef" if !text.starts_with('#') => Some(schema),
            _ if context.member(key, value) != Context::One(Object::SchemaName) => None,
            _ if is_schema_name(text, root) => None,
            _ => Some(schema),
        }
    }
}

/// A URI reference, cut at its `#`.
pub(crate) struct Parts<'a> {
    /// Empty for the same file.
    pub(crate) file: &'a str,
    pub(crate) fragment: &'a str,
}

impl<'a> Parts<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        let (file, fragment) = text.split_once('#').unwrap_or((text, ""));
        Self { file, fragment }
    }

    /// Whether it names another file by a path, which a base URI then completes.
    pub(crate) fn is_relative_file(&self) -> bool {
        let first_segment = self.file.split('/').next().unwrap_or_default();
        !self.file.is_empty() && !first_segment.contains(':')
    }
}

/// OpenAPI 3.1.1 leaves a mapping to `Dog.yaml` ambiguous. It is a file unless a schema has that name.
fn is_schema_name(text: &str, root: Value<'_>) -> bool {
    if text.contains(['/', '#']) {
        return false;
    }
    let schemas = root.pointer("/components/schemas");
    !has_data_extension(text) || schemas.is_some_and(|schemas| schemas.get(text).is_some())
}
