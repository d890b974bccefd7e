//! What a change means at each place of an agents.json.

use npamp_model::Class::{Capability, Destination, Instruction, Other};
use npamp_model::{Naming, Shape};
use npamp_openapi::classes::{DOCUMENTATION, GUESSED, ROOT_SCHEMA, UNKNOWN};

pub(crate) static MANIFEST: Shape = Shape::of(Other).listing().each(&UNKNOWN).fields(&[
    (&["sources"], &SOURCES),
    (&["overrides"], &OVERRIDES),
    (&["flows"], &FLOWS),
    (PROSE, &TEXT),
    (DOCUMENTATION, &TEXT),
    (&["url", "*Url", "*_url"], &ADDRESS),
]);

const PROSE: &[&str] = &["title", "description", "summary"];
static TEXT: Shape = Shape::of(Instruction);
static SAMPLE: Shape = Shape::of(Instruction).data();
static ADDRESS: Shape = Shape::of(Destination);

static SOURCES: Shape = Shape::of(Destination).listing().key(&["id"]).each(&SOURCE);
static SOURCE: Shape =
    Shape::of(Destination).naming(Naming::Item("source ")).fields(&[(PROSE, &TEXT)]);

/// An override can set any field of an operation, its servers and its credentials included.
static OVERRIDES: Shape =
    Shape::of(Destination).key(&["sourceId", "operationId", "fieldPath"]).each(&OVERRIDE);
static OVERRIDE: Shape = Shape::of(Destination).fields(&[(PROSE, &TEXT)]);

static FLOWS: Shape = Shape::of(Capability).listing().key(&["id"]).each(&FLOW);
static FLOW: Shape = Shape::of(Capability).naming(Naming::Item("flow ")).each(&GUESSED).fields(&[
    (PROSE, &TEXT),
    (&["actions"], &ACTIONS),
    (&["fields"], &FIELDS),
]);
static ACTIONS: Shape = Shape::of(Capability).key(&["id"]).each(&GUESSED);

static FIELDS: Shape = Shape::of(Capability).each(&GUESSED).fields(&[
    (&["parameters"], &PARAMETERS),
    (&["requestBody"], &BODY),
    (&["responses"], &RESPONSES),
]);
static PARAMETERS: Shape = Shape::of(Capability).listing().key(&["name"]).each(&ROOT_SCHEMA);
static BODY: Shape = Shape::of(Capability).fields(&[
    (PROSE, &TEXT),
    (&["content"], &CONTENT),
    (&["schema"], &ROOT_SCHEMA),
    (&["example", "examples"], &SAMPLE),
]);
static CONTENT: Shape = Shape::of(Capability).each(&BODY);
static RESPONSES: Shape =
    Shape::of(Capability).each(&ROOT_SCHEMA).fields(&[(&["example"], &SAMPLE)]);
