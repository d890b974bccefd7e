#![doc = include_str!("../README.md")]

mod capture;
mod catalog;
mod config;
mod driver;
mod environment;
mod error;
mod framing;
mod guard;
mod item;
mod json;
mod listing;
mod message;
mod oauth;
mod outline;
mod pages;
mod protocol;
mod routing;
mod server;
mod spelling;

pub use catalog::Catalog;
pub use config::{Config, Logins, Secrets};
pub use driver::{Ending, Host, Operator, Registration, capture, login, relay};
pub use environment::Variable;
pub use error::{Error, Flaw, Notice};
pub use guard::{Guard, Unsent};
pub use item::{Definition, Item};
#[cfg(feature = "fuzzing")]
pub use routing::route;
pub use server::{Header, Server};
