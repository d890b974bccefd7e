#![doc = include_str!("../README.md")]

mod address;
mod client;

pub use address::{has_credentials, is_loopback, is_private_host, shown};
pub use client::{Client, GRACE, SetupError, cause};
pub use reqwest;
