#![doc = include_str!("../README.md")]

mod config;
mod event;
mod framing;
mod hello;
mod link;
mod liveness;
mod pace;
mod trace;

pub use config::Config;
pub use event::{Ending, LinkEvent};
pub use link::Link;
pub use {
    npamp_cc_doc as cc_doc, npamp_crypto as crypto, npamp_disc as disc, npamp_session as session,
    npamp_wire as wire,
};
