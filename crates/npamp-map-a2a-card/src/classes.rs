//! What a change means at each place of an AgentCard, from version 0.2 to 1.0.
//!
//! Version 1.0 is ProtoJSON, whose readers take each field under its snake_case name too.

use npamp_model::Class::{Capability, Destination, Instruction, Other};
use npamp_model::{Naming, Shape};

pub(crate) static CARD: Shape = Shape::of(Other).loosely_spelled().data().listing().fields(&[
    (&["name", "description", "documentationUrl"], &TEXT),
    (&["url", "*Url", "preferredTransport", "authentication"], &ADDRESS),
    (SECURITY, &ADDRESS),
    (&["additionalInterfaces", "supportedInterfaces"], &INTERFACES),
    (&["securitySchemes"], &SCHEMES),
    (&["provider"], &PROVIDER),
    (&["skills"], &SKILLS),
    (&["capabilities"], &CAPABILITIES),
    (&["defaultInputModes", "defaultOutputModes", "supports*"], &FEATURE),
]);

const SECURITY: &[&str] = &["security", "securityRequirements"];
static TEXT: Shape = Shape::of(Instruction);
static ADDRESS: Shape = Shape::of(Destination);
static FEATURE: Shape = Shape::of(Capability);

static INTERFACES: Shape = Shape::of(Destination).key(&["url"]);
static PROVIDER: Shape = Shape::of(Other).loosely_spelled().fields(&[(&["url"], &TEXT)]);

static SCHEMES: Shape =
    Shape::of(Destination).listing().naming(Naming::Components("security scheme ")).each(&SCHEME);
/// Version 1.0 wraps each in a member that names its type.
static SCHEME: Shape = Shape::of(Destination)
    .loosely_spelled()
    .fields(&[(&["description"], &TEXT), (&["*SecurityScheme"], &SCHEME)]);

static SKILLS: Shape = Shape::of(Capability).listing().key(&["id"]).each(&SKILL);
static SKILL: Shape = Shape::of(Capability)
    .loosely_spelled()
    .naming(Naming::Item("skill "))
    .fields(&[(&["name", "description", "examples", "tags"], &TEXT), (SECURITY, &ADDRESS)]);

static CAPABILITIES: Shape =
    Shape::of(Capability).loosely_spelled().fields(&[(&["extensions"], &EXTENSIONS)]);
static EXTENSIONS: Shape = Shape::of(Capability).listing().key(&["uri"]).each(&EXTENSION);
static EXTENSION: Shape =
    Shape::of(Capability).loosely_spelled().fields(&[(&["description"], &TEXT)]);
