//! What a change means at each place of a tool catalog.
//!
//! Keywords count in any case, as in Go's readers of JSON.

use npamp_model::Class::{Capability, Destination, Instruction, Other};
use npamp_model::{Naming, Shape};
use npamp_openapi::classes::{GUESSED, ROOT_SCHEMA, UNKNOWN};

pub(crate) static CATALOG: Shape = Shape::of(Other)
    .loosely_spelled()
    .listing()
    .each(&UNKNOWN)
    .fields(&[(&["instructions"], &TEXT), (&["tools"], &TOOLS)]);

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
