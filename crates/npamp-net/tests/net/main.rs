//! Clients and servers on loopback, and links on a virtual clock.

#[cfg(feature = "object-store")]
mod bucket;
mod limits;
mod links;
mod pipelining;
mod services;
mod support;
mod transports;
