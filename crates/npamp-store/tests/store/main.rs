//! What the store promises about folders, files and keys.

mod changes;
mod guesses;
mod one_file;
mod ours_alone;
mod pushes;
mod rollback;
mod secrets;
mod support;
mod switching;
mod waits;
