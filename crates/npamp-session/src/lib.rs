#![doc = include_str!("../README.md")]

mod config;
mod error;
mod established;
mod event;
mod flow;
mod handshake;
mod kem;
mod protection;
mod record;
mod schedule;
mod session;
mod suite;
#[cfg(test)]
mod tests;
mod tlvs;

pub use config::Config;
pub use error::Error;
pub use event::{Event, Negotiated, OpenedFrame};
pub use npamp_crypto as crypto;
pub use npamp_wire as wire;
pub use session::Session;
pub use suite::{Aead, Profile};
