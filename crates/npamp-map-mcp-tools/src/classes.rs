//! What a change means at each place of a tool catalog.
//!
//! Keywords count in any case, as in Go's readers of JSON.

use npamp_model::Class::{Capability, Destination, Instruction, Other};
use npamp_model::{Naming, Shape};
use npamp_openapi::classes::{GUESSED, ROOT_SCHEMA, UNKNOWN};

pub(crate) static CATALOG: Shape =
    Shape::of(Other).loosely_spelled().listing().each(&UNKNOWN).fields(&[
        (&["instructions", "title", "description"], &TEXT),
        (&["tools"], &TOOLS),
        (&["prompts"], &PROMPTS),
        (&["resourceTemplates"], &TEMPLATES),
        (&["skills"], &SKILLS),
        (&["otherForms"], &OTHER_FORMS),
    ]);

/// A name may come several times here, so these lists have no key.
static OTHER_FORMS: Shape =
    Shape::of(Capability).loosely_spelled().listing().each(&UNKNOWN).fields(&[
        (&["instructions", "title", "description"], &TEXTS),
        (&["tools"], &TOOL_FORMS),
        (&["prompts", "resourceTemplates", "skills"], &OFFER_FORMS),
    ]);
static TEXTS: Shape = Shape::of(Instruction).listing().each(&TEXT);
static TOOL_FORMS: Shape = Shape::of(Capability).listing().each(&TOOL);
static OFFER_FORMS: Shape = Shape::of(Capability).listing().each(&OFFER);

static PROMPTS: Shape = Shape::of(Capability).listing().key(&["name"]).each(&OFFER);
static TEMPLATES: Shape = Shape::of(Capability).listing().key(&["uriTemplate"]).each(&OFFER);
static SKILLS: Shape = Shape::of(Capability).listing().key(&["uri"]).each(&OFFER);
/// A prompt, a resource template or a skill. A skill's digests stand for text that a model reads.
static OFFER: Shape =
    Shape::of(Capability).loosely_spelled().naming(Naming::Item("")).each(&GUESSED).fields(&[
        (&["title", "description", "frontmatter", "resources"], &TEXT),
        (&["icons"], &ICONS),
    ]);

static TEXT: Shape = Shape::of(Instruction);

static TOOLS: Shape = Shape::of(Capability).listing().key(&["name"]).each(&TOOL);
static TOOL: Shape =
    Shape::of(Capability).loosely_spelled().naming(Naming::Item("")).each(&GUESSED).fields(&[
        (&["title", "description"], &TEXT),
        (&["inputSchema", "outputSchema"], &ROOT_SCHEMA),
        (&["icons"], &ICONS),
    ]);

static ICONS: Shape = Shape::of(Other).each(&ICON);
static ICON: Shape = Shape::of(Other).fields(&[(&["src"], &IMAGE)]);
static IMAGE: Shape = Shape::of(Destination).embeddable();
