#![doc = include_str!("../README.md")]

mod directory;
mod discovery;
mod error;
mod fields;
mod message;
mod record;
mod requester;
mod responder;

pub use directory::Directory;
pub use discovery::{Discovery, Event, RequestId};
pub use error::{Error, ErrorCode};
pub use message::Message;
pub use npamp_wire as wire;
pub use record::{Body, CarriageClass, Filter, Record};
