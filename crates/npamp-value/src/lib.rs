#![doc = include_str!("../README.md")]

mod asides;
mod builder;
mod dialect;
mod document;
mod json;
mod number;
mod parse;
pub mod pointer;
mod tape;
pub mod uri;
mod yaml;

pub use asides::Aside;
pub use document::{Document, Format, Id, IdSet, Kind, Value};
pub use json::{Token, Tokens, member_kinds};
pub use parse::Error;
