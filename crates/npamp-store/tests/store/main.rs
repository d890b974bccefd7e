//! What the store promises about folders, files and keys.

mod changes;
mod guesses;
mod names;
mod one_file;
mod ours_alone;
mod pushes;
mod reloads;
mod rollback;
mod secrets;
mod state;
mod support;
mod switching;
mod waits;
