//! The forms for a reviewer. Both show the same lines, in which a document's text is already escaped.

mod entry;
mod line;
mod markdown;
mod outline;
mod text;
mod words;

pub use markdown::to_markdown;
pub use text::{Colour, to_text};
