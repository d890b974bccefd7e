#![doc = include_str!("../README.md")]

mod association;
mod catalog;
mod client;
mod config;
mod driver;
mod error;
mod link;
mod listing;
mod locator;
mod remote;
mod server;
mod service;
mod transport;
mod watch;

pub use association::{Association, Subscription};
#[cfg(feature = "object-store")]
pub use catalog::bucket::Bucket;
pub use catalog::folders::Folders;
pub use catalog::{Catalog, Listing, Provider, Summary};
pub use client::Client;
pub use config::Config;
pub use error::{ConnectError, Error};
pub use link::{Ending, Link, LinkEvent};
pub use locator::{Locator, LocatorError};
pub use npamp_cc_doc::Role;
pub use npamp_crypto::{KeyAlg, PublicKey, SigningKey};
pub use npamp_trust::{Policy, Verified, VerifiedBundle};
pub use remote::Remote;
pub use server::{Metrics, Server, ServerLimits};
pub use service::Receiver;
pub use transport::{Tls, Transport};
pub use {
    npamp_bridge as bridge, npamp_cc_doc as cc_doc, npamp_crypto as crypto, npamp_disc as disc,
    npamp_session as session, npamp_store as store, npamp_trust as trust, npamp_wire as wire,
};
