//! What the store promises about folders, files and keys.

mod secrets;
mod support;
