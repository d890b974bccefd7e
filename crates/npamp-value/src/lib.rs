#![doc = include_str!("../README.md")]

mod builder;
mod document;
mod encoding;
mod error;
mod json;
mod number;
mod parse;
pub mod pointer;
mod yaml;

pub use document::{Aside, Document, Format, Id, IdSet, Kind, Value};
pub use error::Error;
pub use json::member_kinds;
