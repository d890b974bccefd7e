#![doc = include_str!("../README.md")]

mod builder;
mod document;
mod error;
mod json;
mod number;
pub mod pointer;
mod value;
mod yaml;

pub use document::{Document, Format};
pub use error::Error;
pub use json::member_kinds;
pub use value::{Id, IdSet, Kind, Value};
