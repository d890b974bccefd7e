#![doc = include_str!("../README.md")]

mod address;
mod client;
mod config;
mod early;
mod error;
mod exported;
mod feed;
mod fetched;
mod http;
mod plain;
mod retry;
mod site;

pub use client::Client;
pub use config::{Config, Credentials};
pub use error::{Absence, Error};
pub use feed::Poller;
pub use npamp_http::{is_private_host, shown};
pub use npamp_origin as origin;
pub use site::Site;
pub use url::Url;
