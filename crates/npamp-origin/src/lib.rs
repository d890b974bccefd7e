#![doc = include_str!("../README.md")]

mod origin;
mod verifier;
mod watch;

pub use npamp_cc_doc as cc_doc;
pub use npamp_crypto as crypto;
pub use npamp_model as model;
pub use npamp_trust as trust;
pub use origin::{AtOnce, EarlierCopy, Feed, Head, Held, Origin};
pub use verifier::Verifier;
pub use watch::{Subject, Update, Whole, watch};
