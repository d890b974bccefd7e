#![doc = include_str!("../README.md")]

mod envelope;
mod error;
mod message;
pub mod opaque;
mod protocol_id;
mod safety;

pub use envelope::{ContentType, Correlation, Envelope, MessageKind};
pub use error::{EnvelopeFault, Error, ErrorCode, Report};
pub use message::{Encoded, Message, Rejected};
pub use npamp_wire as wire;
pub use protocol_id::ProtocolId;
pub use safety::{Effect, SafetyLabel};
