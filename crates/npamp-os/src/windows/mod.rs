//! Windows. Each public item has a twin in `unix`.

pub mod access;
pub(crate) mod files;
pub mod process;
#[cfg(feature = "tokio")]
pub mod signals;
pub(crate) mod sockets;
