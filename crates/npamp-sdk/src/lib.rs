#![doc = include_str!("../README.md")]

mod acceptor;
pub mod blocking;
mod capture;
mod changes;
mod consumer;
mod coverage;
mod dial;
mod error;
mod event;
pub mod keys;
pub mod mappings;
pub mod mcp;
mod origin;
mod pin_error;
mod project;
mod publisher;
pub mod report;
mod requirement;
#[cfg_attr(not(feature = "s3"), path = "no_s3.rs")]
mod s3;
mod secret;
mod server;
mod settings;
#[cfg_attr(not(feature = "sigstore"), path = "no_sigstore.rs")]
mod sigstore;
mod task;
mod tenure;
mod views;

pub use changes::compare;
pub use consumer::{Candidate, Consumer, Gate, Wanted, Watch};
pub use coverage::External;
pub use error::{Error, ErrorKind, Misuse, Unpublishable};
pub use event::{Event, Events, Warning};
pub use npamp_cc_doc as cc_doc;
pub use npamp_cc_doc::{Mapping, Role};
pub use npamp_crypto as crypto;
pub use npamp_crypto::{KeyAlg, PeerHandle, PublicKey, SigningKey};
pub use npamp_diff as diff;
pub use npamp_git as git;
pub use npamp_model as model;
pub use npamp_model::Format;
pub use npamp_net as net;
pub use npamp_net::Locator;
pub use npamp_session as session;
pub use npamp_store as store;
pub use npamp_trust as trust;
pub use npamp_trust::{Policy, Refusal};
pub use npamp_web as web;
pub use npamp_web::Url;
pub use npamp_wire as wire;
pub use origin::Origin;
pub use pin_error::PinError;
pub use project::{Commands, Part, Pin, PinSource, Pinned, Plan, Project, Review, status};
pub use publisher::{Delivery, Draft, Earlier, Grant, Publisher};
pub use requirement::Requirement;
pub use server::{Inbox, Listening, Running, Service};
pub use settings::{Identity, Proving, Settings};

/// What a verb returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;
