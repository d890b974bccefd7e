#![doc = include_str!("../README.md")]

pub mod access;
pub mod files;
#[cfg_attr(not(target_os = "linux"), path = "no_hints.rs")]
mod hints;
pub mod process;
mod stamp;
pub mod syncing;

pub use hints::Hints;
pub use stamp::Stamp;
