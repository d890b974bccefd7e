#![doc = include_str!("../README.md")]

pub mod blocking;
mod capture;
mod changes;
mod consumer;
mod dial;
mod error;
mod error_kind;
mod event;
mod identity;
mod keeper;
pub mod keys;
pub mod mappings;
pub mod mcp;
mod notice;
mod origin;
mod pin_error;
mod project;
mod proving;
mod publisher;
pub mod report;
mod requirement;
#[cfg_attr(not(feature = "s3"), path = "no_s3.rs")]
mod s3;
mod server;
mod settings;
#[cfg_attr(not(feature = "sigstore"), path = "no_sigstore.rs")]
mod sigstore;
mod task;

pub use changes::compare;
pub use consumer::{Candidate, Consumer, External, Gate, Wanted, Watch};
pub use error::{Error, Misuse, Unpublishable};
pub use error_kind::ErrorKind;
pub use event::{Event, Events, Warning};
pub use identity::Identity;
pub use npamp_cc_doc::{Mapping, Role};
pub use npamp_crypto::{KeyAlg, PeerHandle, PublicKey, SigningKey};
pub use npamp_net::Locator;
pub use npamp_trust::{Policy, Refusal};
pub use npamp_web::Url;
pub use origin::Origin;
pub use pin_error::PinError;
pub use project::{Commands, Pin, PinSource, Pinned, Project};
pub use proving::Proving;
pub use publisher::{Delivery, Draft, Earlier, Grant, Publisher};
pub use requirement::Requirement;
pub use server::{Inbox, Listening, Running, Service};
pub use settings::Settings;
pub use {
    npamp_cc_doc as cc_doc, npamp_crypto as crypto, npamp_diff as diff, npamp_net as net,
    npamp_session as session, npamp_store as store, npamp_trust as trust, npamp_web as web,
    npamp_wire as wire,
};

/// What a verb returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;
