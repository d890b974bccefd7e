//! What a change means at each place of a description or a JSON Schema.
//!
//! One table serves Swagger 2.0 and OpenAPI 3.0 to 3.2. A value is a literal wherever the crawl
//! takes it so. Where a member says where requests go, any case counts, as in Go's readers of JSON.

use npamp_model::Class::{Capability, Destination, Instruction, Other};
use npamp_model::{Field, Naming, Shape};

use crate::context::{METHODS, SUBSCHEMA, SUBSCHEMAS};

/// An OpenAPI or Swagger description.
pub static DESCRIPTION: Shape =
    Shape::of(Other).loosely_spelled().listing().each(&UNKNOWN).fields(&[
        (&["info"], &INFO),
        (&["servers"], &SERVERS),
        (&["host", "basePath", "schemes", "$self", "jsonSchemaDialect"], &ADDRESS),
        (&["security"], &REQUIREMENTS),
        (&["paths", "x-ms-paths"], &PATHS),
        (&["webhooks", "x-webhooks"], &WEBHOOKS),
        (&["components"], &COMPONENTS),
        (&["definitions"], &SHARED_SCHEMAS),
        (&["parameters"], &SHARED_PARAMETERS),
        (&["responses"], &SHARED_RESPONSES),
        (&["securityDefinitions"], &SECURITY_SCHEMES),
        (&["consumes", "produces"], &SET),
        (&["tags"], &TAGS),
        (&["externalDocs"], &ABOUT),
    ]);

/// A JSON Schema inside a description.
pub static SCHEMA: Shape = Shape::of(Capability).each(&GUESSED).fields(SCHEMA_FIELDS);

/// A JSON Schema that stands alone, so that `#` is its own root.
pub static ROOT_SCHEMA: Shape =
    Shape::of(Capability).resource().each(&GUESSED).fields(SCHEMA_FIELDS);

/// An extension, or anything else with no specification. Its keys hint at what it holds.
pub static UNKNOWN: Shape = Shape::of(Other)
    .guess()
    .each(&GUESSED)
    .fields(HINTS)
    .document(&["openapi", "swagger"], &DESCRIPTION);

/// The same, with the class of the value that holds it.
pub static GUESSED: Shape = Shape::inherited().guess().each(&GUESSED).fields(HINTS);

static HINTS: &[Field] = &[
    (&["properties"], &GUESSED_NAMES),
    (PROSE, &TEXT),
    (&["example", "examples", "instructions"], &TEXT),
    (&["externalDocs"], &ABOUT),
    (DOCUMENTATION, &TEXT),
    (&["url", "uri", "*Url", "*_url", "*Uri", "*_uri", "host", "endpoint"], &ADDRESS),
    (&["servers", "x-servers", "security", "securitySchemes"], &ADDRESS),
];
static GUESSED_NAMES: Shape = Shape::inherited().guess().each(&GUESSED);

/// A link to documentation is text that a model reads. No request or credential goes there.
pub const DOCUMENTATION: &[&str] =
    &["documentationUrl", "documentation_url", "docsUrl", "docs_url", "termsOfService"];
static ABOUT: Shape =
    Shape::of(Other).guess().each(&GUESSED).fields(&[(&["url"], &TEXT), (PROSE, &TEXT)]);

const PROSE: &[&str] = &[
    "description",
    "summary",
    "title",
    "x-codeSamples",
    "x-code-samples",
    "x-displayName",
    "x-enumDescriptions",
    "x-enum-descriptions",
    "x-example",
    "x-examples",
    "*-description",
    "*-instructions",
    "*-summary",
];

static TEXT: Shape = Shape::of(Instruction);
static ADDRESS: Shape = Shape::of(Destination);
static SAMPLE: Shape = Shape::of(Instruction).literal();
static SAMPLES: Shape = Shape::of(Instruction).each(&SAMPLE);
static LITERAL: Shape = Shape::of(Capability).literal();
static LITERALS: Shape = Shape::of(Capability).unordered().each(&LITERAL);
static SET: Shape = Shape::of(Capability).unordered();

static INFO: Shape = Shape::of(Other).each(&UNKNOWN).fields(&[
    (PROSE, &TEXT),
    (DOCUMENTATION, &TEXT),
    (&["contact", "license"], &ABOUT),
]);
static TAGS: Shape = Shape::of(Other).each(&UNKNOWN);

static SERVERS: Shape = Shape::of(Destination).key(&["url"]).each(&SERVER);
static SERVER: Shape =
    Shape::of(Destination).fields(&[(PROSE, &TEXT), (&["variables"], &VARIABLES)]);
static VARIABLES: Shape = Shape::of(Destination).each(&DESCRIBED_ADDRESS);
static DESCRIBED_ADDRESS: Shape = Shape::of(Destination).fields(&[(PROSE, &TEXT)]);
static SECURITY_SCHEMES: Shape = Shape::of(Destination)
    .listing()
    .naming(Naming::Components("security scheme "))
    .each(&DESCRIBED_ADDRESS);
static REQUIREMENTS: Shape = Shape::of(Destination).each(&REQUIREMENT);
/// Since OpenAPI 3.2, a key that names no scheme is the URI of one.
static REQUIREMENT: Shape = Shape::of(Destination)
    .keys_refer_to(&DESCRIBED_ADDRESS, &["/components/securitySchemes", "/securityDefinitions"]);

static COMPONENTS: Shape = Shape::of(Other).listing().each(&UNKNOWN).fields(&[
    (&["schemas"], &SHARED_SCHEMAS),
    (&["parameters"], &SHARED_PARAMETERS),
    (&["responses"], &SHARED_RESPONSES),
    (&["requestBodies"], &SHARED_BODIES),
    (&["headers"], &SHARED_HEADERS),
    (&["mediaTypes"], &SHARED_MEDIA_TYPES),
    (&["examples"], &SHARED_EXAMPLES),
    (&["links"], &SHARED_LINKS),
    (&["callbacks"], &SHARED_CALLBACKS),
    (&["pathItems"], &WEBHOOKS),
    (&["securitySchemes"], &SECURITY_SCHEMES),
]);
static SHARED_SCHEMAS: Shape = shared("schema ").each(&SCHEMA);
static SHARED_PARAMETERS: Shape = shared("parameter ").each(&PAYLOAD);
static SHARED_RESPONSES: Shape = shared("response ").each(&RESPONSE);
static SHARED_BODIES: Shape = shared("request body ").each(&PAYLOAD);
static SHARED_HEADERS: Shape = shared("header ").each(&PAYLOAD);
static SHARED_MEDIA_TYPES: Shape = shared("media type ").each(&PAYLOAD);
static SHARED_EXAMPLES: Shape = shared("example ").each(&EXAMPLE);
static SHARED_LINKS: Shape = shared("link ").each(&LINK);
static SHARED_CALLBACKS: Shape = shared("callback ").each(&CALLBACK);

const fn shared(prefix: &'static str) -> Shape {
    Shape::of(Capability).listing().naming(Naming::Components(prefix))
}

static PATHS: Shape = Shape::of(Capability)
    .listing()
    .each(&PATH_ITEM)
    .except(leaves_server, &STRAYING_PATH)
    .contested(route)
    .fields(&[(&["x-*"], &UNKNOWN)]);
static STRAYING_PATH: Shape = Shape::of(Destination).naming(Naming::Path).fields(PATH_FIELDS);
static WEBHOOKS: Shape = Shape::of(Capability).listing().each(&PATH_ITEM);
static PATH_ITEM: Shape =
    Shape::of(Capability).loosely_spelled().listing().naming(Naming::Path).fields(PATH_FIELDS);
static PATH_FIELDS: &[Field] = &[
    (METHODS, &OPERATION),
    (&["additionalOperations"], &OPERATIONS),
    (&["parameters"], &PARAMETERS),
    (&["servers"], &SERVERS),
    (PROSE, &TEXT),
    (&["x-*"], &UNKNOWN),
];

/// Whether a request for this path may go outside its server's URL.
///
/// Clients append a path, so `@b.example` and `.b.example` change the host. Others resolve it, so
/// `//b.example` does. A `..` leaves the base path, which may be all that tells tenants apart.
fn leaves_server(path: &str) -> bool {
    // URL parsers drop these three, take `\` for `/`, and know a dot in its encoded form.
    let parsed = path.replace(['\t', '\n', '\r'], "").replace('\\', "/");
    let decoded = parsed.to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/");
    let climbs = decoded.split(['/', '?', '#', ';']).any(|segment| segment.trim_end() == "..");
    !path.starts_with('/') || parsed.starts_with("//") || climbs
}

/// Paths that differ only in the names of their parameters match the same requests.
fn route(path: &str) -> String {
    path.split('{')
        .map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest))
        .collect::<Vec<_>>()
        .join("{}")
}

static OPERATIONS: Shape = Shape::of(Capability).listing().each(&OPERATION);
static OPERATION: Shape =
    Shape::of(Capability).loosely_spelled().naming(Naming::Operation).fields(&[
        (PROSE, &TEXT),
        (&["parameters"], &PARAMETERS),
        (&["requestBody"], &PAYLOAD),
        (&["responses"], &RESPONSES),
        (&["callbacks"], &CALLBACKS),
        (&["servers"], &SERVERS),
        (&["security"], &REQUIREMENTS),
        (&["schemes"], &ADDRESS),
        (&["consumes", "produces"], &SET),
        (&["externalDocs"], &ABOUT),
        (&["tags", "x-*"], &UNKNOWN),
    ]);

static CALLBACKS: Shape = Shape::of(Capability).each(&CALLBACK);
static CALLBACK: Shape = Shape::of(Capability).each(&CALLBACK_PATH).fields(&[(&["x-*"], &UNKNOWN)]);
/// Its key is the URL that is called.
static CALLBACK_PATH: Shape = Shape::of(Destination).fields(PATH_FIELDS);

static PARAMETERS: Shape = Shape::of(Capability).listing().key(&["name", "in"]).each(&PAYLOAD);
static PAYLOADS: Shape = Shape::of(Capability).each(&PAYLOAD);
/// Whatever makes a tool of an operation takes its first media type.
static CONTENT: Shape = Shape::of(Capability).each(&PAYLOAD).contested(|_| String::new());
/// A parameter, header, request body, media type or encoding. No keyword differs between them.
static PAYLOAD: Shape = Shape::of(Capability).fields(&[
    (PROSE, &TEXT),
    (&["schema", "itemSchema"], &SCHEMA),
    (&["content"], &CONTENT),
    (&["headers", "encoding", "prefixEncoding"], &PAYLOADS),
    (&["items", "itemEncoding"], &PAYLOAD),
    (&["example"], &SAMPLE),
    (&["examples"], &EXAMPLES),
    (&["default"], &LITERAL),
    (&["enum"], &LITERALS),
    (&["x-*"], &UNKNOWN),
]);

static RESPONSES: Shape = Shape::of(Capability).each(&RESPONSE).fields(&[(&["x-*"], &UNKNOWN)]);
static RESPONSE: Shape = Shape::of(Capability).fields(&[
    (PROSE, &TEXT),
    (&["schema"], &SCHEMA),
    (&["content"], &CONTENT),
    (&["headers"], &PAYLOADS),
    (&["examples"], &SAMPLES),
    (&["links"], &LINKS),
    (&["x-*"], &UNKNOWN),
]);

static EXAMPLES: Shape = Shape::of(Instruction).each(&EXAMPLE);
static EXAMPLE: Shape = Shape::of(Instruction)
    .fields(&[(&["value", "dataValue"], &SAMPLE), (&["externalValue"], &SAMPLE_URI)]);
static SAMPLE_URI: Shape = Shape::of(Destination).uri_of(&SAMPLE_FILE).embeddable();
static SAMPLE_FILE: Shape = Shape::of(Instruction).data();

static LINKS: Shape = Shape::of(Capability).each(&LINK);
static LINK: Shape = Shape::of(Capability).fields(&[
    (PROSE, &TEXT),
    (&["server"], &SERVER),
    (&["operationRef"], &OPERATION_URI),
    (&["parameters"], &LITERALS),
    (&["requestBody"], &LITERAL),
    (&["x-*"], &UNKNOWN),
]);
static OPERATION_URI: Shape = Shape::of(Destination).uri_of(&OPERATION);

static SCHEMA_FIELDS: &[Field] = &[
    (PROSE, &TEXT),
    (&["$comment"], &TEXT),
    (&["example"], &SAMPLE),
    (&["examples"], &SAMPLES),
    (&["properties", "patternProperties", "$defs", "definitions"], &PROPERTIES),
    (SUBSCHEMA, &SCHEMA_OR_TUPLE),
    (SUBSCHEMAS, &SCHEMAS),
    (&["default", "const"], &LITERAL),
    (&["enum"], &LITERALS),
    (&["required", "type", "dependentRequired"], &SET),
    (&["discriminator"], &DISCRIMINATOR),
    (&["externalDocs"], &ABOUT),
    (&["x-*"], &GUESSED),
    // One moves every relative reference beneath it, and the other captures references from afar.
    (&["$id", "$dynamicAnchor"], &ADDRESS),
];
static PROPERTIES: Shape = Shape::of(Capability).listing().each(&SCHEMA);
static SCHEMAS: Shape = Shape::of(Capability).each(&SCHEMA);
/// Before draft 2020-12, `items` may be a list.
static SCHEMA_OR_TUPLE: Shape = Shape::of(Capability).each(&SCHEMA).fields(SCHEMA_FIELDS);
static DISCRIMINATOR: Shape = Shape::of(Capability)
    .fields(&[(&["mapping"], &SCHEMA_NAMES), (&["defaultMapping"], &SCHEMA_NAME)]);
static SCHEMA_NAMES: Shape = Shape::of(Capability).each(&SCHEMA_NAME);
static SCHEMA_NAME: Shape = Shape::of(Capability).refers_to(&SCHEMA);
