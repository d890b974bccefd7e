//! A scripted web host, a proxy and an S3 endpoint, on loopback. They speak HTTP/1.1, one request to a connection.

mod host;
mod listener;
mod message;
mod proxy;
mod s3;

pub use host::{Host, NAME, certificate};
pub use message::{Reply, Request};
pub use proxy::Proxy;
pub use s3::{Call, Fault, S3};
