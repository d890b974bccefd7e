#![doc = include_str!("../README.md")]

mod capture;
mod catalog;
mod config;
mod driver;
mod environment;
mod error;
mod framing;
mod guard;
mod json;
mod message;
mod outline;
mod pages;
mod protocol;
mod server;

pub use self::config::Secrets;
pub use self::environment::Variable;
pub use catalog::Catalog;
pub use config::Config;
pub use driver::{Ending, Host, Operator, capture, relay};
pub use error::{Error, Flaw, Notice};
pub use guard::{Guard, Unsent};
pub use server::{Header, Server};
