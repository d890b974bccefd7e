#![doc = include_str!("../README.md")]

mod association;
mod client;
mod command;
mod compressor;
mod config;
mod driver;
mod error;
mod listing;
mod locator;
mod metrics;
mod remote;
mod server;
mod service;
mod transport;
mod watch;

pub use association::{Association, Subscription};
pub use client::Client;
pub use config::Config;
pub use error::{ConnectError, Error};
pub use locator::{Locator, LocatorError, Transport};
pub use metrics::Metrics;
pub use npamp_bridge as bridge;
#[cfg(feature = "object-store")]
pub use npamp_catalog::{Bucket, UploadOptions, Uploaded};
pub use npamp_catalog::{Catalog, Condition, Folders, Listing, Mappings, Provider, Summary};
pub use npamp_cc_doc as cc_doc;
pub use npamp_cc_doc::Role;
pub use npamp_crypto as crypto;
pub use npamp_crypto::{KeyAlg, PublicKey, SigningKey};
pub use npamp_disc as disc;
pub use npamp_link::Ending;
pub use npamp_origin as origin;
pub use npamp_session as session;
pub use npamp_store as store;
pub use npamp_trust as trust;
pub use npamp_trust::{Policy, Verified, VerifiedBundle};
pub use npamp_wire as wire;
pub use remote::Remote;
pub use server::{Server, ServerLimits};
pub use service::{ACCESS_LOG, Receiver};
pub use transport::{Certificate, Tls};
pub use watch::Subscriber;
