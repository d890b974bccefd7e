#![doc = include_str!("../README.md")]

mod align;
mod asides;
mod budget;
mod change;
mod compare;
mod cursor;
mod edits;
mod files;
mod hidden;
mod hosts;
mod json;
mod layout;
mod link;
mod moves;
mod overview;
mod parts;
mod reading;
mod render;
mod scopes;
mod side;
mod survey;
mod version;
mod walk;

pub use change::Change;
pub use compare::compare;
pub use json::{Json, digest_of_values};
pub use npamp_cc_doc::Role;
pub use npamp_model::Class;
pub use render::{Colour, Note, Report, Step, Summary, inventory, to_markdown, to_text};
pub use side::Side;
