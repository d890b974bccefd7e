//! What a change means at each place of an OASF record.
//!
//! Records are also read as ProtoJSON, whose readers take each field under its camelCase name too.

use npamp_model::Class::{Capability, Destination, Instruction, Other};
use npamp_model::{Naming, Shape};
use npamp_openapi::classes::ROOT_SCHEMA;

pub(crate) static RECORD: Shape = Shape::of(Other).loosely_spelled().data().listing().fields(&[
    (&["name", "description"], &TEXT),
    (&["locators"], &ADDRESS),
    (&["skills"], &SKILLS),
    (&["domains"], &DOMAINS),
    (&["modules", "extensions"], &MODULES),
]);

static TEXT: Shape = Shape::of(Instruction);
static ADDRESS: Shape = Shape::of(Destination);

static SKILLS: Shape = Shape::of(Capability).listing().each(&SKILL);
static SKILL: Shape = Shape::of(Capability).naming(Naming::Item("skill "));
static DOMAINS: Shape = Shape::of(Other).listing();

static MODULES: Shape = Shape::of(Capability).listing().each(&MODULE);
static MODULE: Shape = Shape::of(Capability)
    .loosely_spelled()
    .naming(Naming::Item("module "))
    .fields(&[(&["artifact"], &ARTIFACT), (&["data"], &DATA)]);
/// Its `data` is a file, such as a skill's instructions.
static ARTIFACT: Shape = Shape::of(Capability)
    .loosely_spelled()
    .each(&DATA)
    .fields(&[(&["data"], &TEXT), (&["url", "urls"], &ADDRESS)]);

/// Each module has a schema of its own, so keys hint at what it holds.
static DATA: Shape = Shape::inherited().loosely_spelled().each(&DATA).fields(&[
    (&["description", "summary", "title", "instructions", "prompt", "prompts", "examples"], &TEXT),
    (&["connections", "servers", "env_vars"], &CONNECTION),
    (&["*url", "urls", "uri", "api_base", "command", "security*"], &ADDRESS),
    (&["*schema"], &ROOT_SCHEMA),
    (&["properties"], &NAMES),
    (&["tools", "skills"], &TOOLS),
]);
static NAMES: Shape = Shape::inherited().each(&DATA);
static TOOLS: Shape = Shape::of(Capability).listing().each(&DATA);
static CONNECTION: Shape = Shape::of(Destination)
    .each(&CONNECTION)
    .fields(&[(&["description"], &TEXT), (&["headers"], &ADDRESS)]);
