#![doc = include_str!("../README.md")]

mod envelope;
mod error;
mod message;
pub mod opaque;
mod safety;

pub use envelope::{ContentType, Correlation, Envelope, MessageKind, ProtocolId};
pub use error::{EnvelopeFault, Error, ErrorCode, Report};
pub use message::{Encoded, Message, Rejected};
pub use npamp_wire as wire;
pub use safety::{Effect, SafetyLabel};
