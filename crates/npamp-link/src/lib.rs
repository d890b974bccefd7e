#![doc = include_str!("../README.md")]

mod config;
mod event;
mod hello;
mod link;
mod liveness;
mod trace;

pub use config::Config;
pub use event::{Ending, LinkEvent};
pub use link::Link;
pub use npamp_cc_doc as cc_doc;
pub use npamp_crypto as crypto;
pub use npamp_disc as disc;
pub use npamp_session as session;
pub use npamp_wire as wire;
