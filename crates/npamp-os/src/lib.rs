#![doc = include_str!("../README.md")]

pub mod access;
mod bell;
pub mod files;
#[cfg_attr(not(target_os = "linux"), path = "no_hints.rs")]
mod hints;
pub mod process;
#[cfg(feature = "signals")]
pub mod signals;
pub mod syncing;
pub mod threads;

pub use bell::Bell;
pub use files::Stamp;
pub use hints::Hints;
