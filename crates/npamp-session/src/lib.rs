#![doc = include_str!("../README.md")]

mod config;
mod error;
mod established;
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
mod trace;

pub use config::Config;
pub use error::Error;
pub use session::{Event, Negotiated, OpenedFrame, Session};
pub use suite::{Aead, Profile};
pub use {npamp_crypto as crypto, npamp_wire as wire};
