//! A scripted web host and a proxy, on loopback. They speak HTTP/1.1, one request to a connection.

mod host;
mod listener;
mod message;
mod proxy;

pub use host::{Host, NAME, certificate};
pub use message::{Reply, Request};
pub use proxy::Proxy;
