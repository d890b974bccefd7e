#![doc = include_str!("../README.md")]

mod bell;
pub mod files;
#[cfg_attr(not(target_os = "linux"), path = "no_hints.rs")]
mod hints;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;
pub mod syncing;
pub mod threads;

pub use bell::Bell;
pub use files::Stamp;
pub use hints::Hints;
#[cfg(feature = "tokio")]
pub use platform::signals;
pub use platform::{access, process};
