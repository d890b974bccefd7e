//! What a value is, by where it stands in a description.
//!
//! One table serves Swagger 2.0 and OpenAPI 3.0 to 3.2, since no field has two meanings that its
//! value's type does not tell apart. Objects that hold neither data nor operations are left
//! [`Context::Unknown`], where every `$ref` counts.

use npamp_value::{Kind, Value};

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Context {
    One(Object),
    /// A list of them, or a map whose keys are names.
    Each(Object),
    Unknown,
}

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Object {
    Root,
    Components,
    Paths,
    PathItem,
    Operation,
    Parameter,
    /// Also Swagger's Items object.
    Header,
    RequestBody,
    MediaType,
    Encoding,
    Responses,
    Response,
    Callback,
    Example,
    Link,
    Server,
    SecurityScheme,
    SecurityRequirement,
    Schema,
    Discriminator,
    /// A discriminator's text that names a schema, or refers to one.
    SchemaName,
    /// Data, such as an example's value. Only bundlers read a `$ref` in it.
    Literal,
}

impl Context {
    pub(crate) const LITERAL: Self = Self::One(Object::Literal);

    /// The context of a list's items.
    pub(crate) fn item(self) -> Self {
        match self {
            Self::Each(object) | Self::One(object @ (Object::Schema | Object::Literal)) => {
                Self::One(object)
            }
            _ => Self::Unknown,
        }
    }

    /// The context of a map's member.
    pub(crate) fn member(self, key: &str, value: Value<'_>) -> Self {
        match self {
            Self::Each(object) => Self::One(object),
            Self::LITERAL => self,
            Self::One(_) if is_extension(key) && key != "x-webhooks" => Self::Unknown,
            Self::One(object) => object.field(key, value),
            Self::Unknown if key == "discriminator" => Self::One(Object::Discriminator),
            Self::Unknown => self,
        }
    }
}

impl Object {
    fn field(self, key: &str, value: Value<'_>) -> Context {
        use Context::{Each, One, Unknown};
        use Object::*;

        match (self, key) {
            (Root, "paths") => One(Paths),
            (Root, "components") => One(Components),
            (Root, "webhooks" | "x-webhooks") | (Components, "pathItems") => Each(PathItem),
            (Root, "definitions") | (Components, "schemas") => Each(Schema),
            (Root, "securityDefinitions") | (Components, "securitySchemes") => Each(SecurityScheme),
            (Root | Components, "responses") => Each(Response),
            (Root | Components | PathItem | Operation, "parameters") => Each(Parameter),
            (Components, "requestBodies") => Each(RequestBody),
            (Components | Operation, "callbacks") => Each(Callback),
            (Components | Response | Encoding, "headers") => Each(Header),
            (Components | Response, "links") => Each(Link),
            (Components | Parameter | Header | MediaType, "examples") => Each(Example),
            (Components, "mediaTypes") => Each(MediaType),
            (Root | PathItem | Operation, "servers") => Each(Server),
            (Link, "server") => One(Server),
            (Root | Operation, "security") => Each(SecurityRequirement),

            (Paths | Callback, _) => One(PathItem),
            (PathItem, "additionalOperations") => Each(Operation),
            (PathItem, _) if METHODS.contains(&key) => One(Operation),
            (Operation, "requestBody") => One(RequestBody),
            (Operation, "responses") => One(Responses),
            (Responses, _) => One(Response),

            (Parameter | Header | RequestBody | Response, "content") => Each(MediaType),
            (Parameter | Header | Response | MediaType, "schema") => One(Schema),
            (Parameter | Header, "items") => One(Header),
            (MediaType, "itemSchema") => One(Schema),
            (MediaType | Encoding, "encoding" | "prefixEncoding") => Each(Encoding),
            (MediaType | Encoding, "itemEncoding") => One(Encoding),

            (Schema, _) if SUBSCHEMA.contains(&key) => One(Schema),
            (Schema, _) if SUBSCHEMAS.contains(&key) => Each(Schema),
            (Schema, "discriminator") => One(Discriminator),
            (Discriminator, "mapping") => Each(SchemaName),
            (Discriminator, "defaultMapping") => One(SchemaName),

            (Parameter | Header | MediaType | Schema, "example")
            | (Parameter | Header | Schema, "default")
            | (Schema, "const")
            | (Example, "value" | "dataValue")
            | (Link, "requestBody") => One(Literal),
            (Parameter | Header | Schema, "enum")
            | (Response, "examples")
            | (Link, "parameters") => Each(Literal),
            (Schema, "examples") if value.kind() == Kind::List => Each(Literal),

            _ => Unknown,
        }
    }
}

/// The versions that differ in how references are read.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Version {
    Swagger,
    V3_0,
    V3_1,
    V3_2,
}

impl Version {
    /// One that is unknown is read as the newest.
    pub(crate) fn of(root: Value<'_>) -> Option<Self> {
        let mut numbers = version(root)?.split('.');
        Some(match (numbers.next(), numbers.next()) {
            (Some("2"), _) => Self::Swagger,
            (Some("3"), None | Some("0")) => Self::V3_0,
            (Some("3"), Some("1")) => Self::V3_1,
            _ => Self::V3_2,
        })
    }
}

/// The version that a description declares. People also write `swagger: 2.0`, which is a number.
pub(crate) fn version(root: Value<'_>) -> Option<&str> {
    let declared = root.get("openapi").or_else(|| root.get("swagger"))?;
    declared.text().filter(|_| matches!(declared.kind(), Kind::String | Kind::Number))
}

pub(crate) fn is_extension(key: &str) -> bool {
    key.starts_with("x-")
}

pub(crate) const METHODS: &[&str] =
    &["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// JSON Schema's keywords that take a schema, from draft 4 to 2020-12.
pub(crate) const SUBSCHEMA: &[&str] = &[
    "additionalItems",
    "additionalProperties",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Those that take a list or a map of schemas.
pub(crate) const SUBSCHEMAS: &[&str] = &[
    "$defs",
    "allOf",
    "anyOf",
    "definitions",
    "dependencies",
    "dependentSchemas",
    "oneOf",
    "patternProperties",
    "prefixItems",
    "properties",
];
