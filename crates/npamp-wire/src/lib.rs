#![doc = include_str!("../README.md")]

pub mod cbor;
mod code_points;
mod error;
mod frame;
mod generation;
mod limits;
mod text;
mod tlv;

pub use code_points::{AlertCode, Channel, FrameType, Tag};
pub use error::Error;
pub use frame::{AAD_LEN, Flags, Frame, HEADER_LEN, Header, MAX_FRAME_LEN};
pub use generation::{Generation, Rules};
pub use limits::MAX_TLVS;
pub use text::Printable;
pub use tlv::Tlv;
