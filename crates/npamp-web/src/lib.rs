#![doc = include_str!("../README.md")]

mod address;
mod cache;
mod client;
mod config;
mod connections;
mod early;
mod error;
mod exported;
mod http;
mod plain;
mod site;

pub use cache::{Cache, Tagged};
pub use client::Client;
pub use config::{Config, Credentials, Lone};
pub use connections::Connections;
pub use error::{Absence, Error};
pub use npamp_http::{is_private_host, shown};
pub use npamp_origin as origin;
pub use site::{Poller, Site};
pub use url::Url;
