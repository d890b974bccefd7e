//! Clients and servers on loopback, and links on a virtual clock.

#[cfg(feature = "object-store")]
mod bucket;
#[cfg(target_os = "linux")]
mod folders;
mod limits;
mod links;
mod pipelining;
mod services;
mod support;
mod transports;
