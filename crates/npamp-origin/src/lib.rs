#![doc = include_str!("../README.md")]

mod files;
mod held;
mod origin;
mod recall;
mod subject;
mod verifier;
mod watch;

pub use held::{EarlierCopy, Held};
pub use npamp_cc_doc as cc_doc;
pub use npamp_crypto as crypto;
pub use npamp_trust as trust;
pub use origin::{AtOnce, Feed, Origin, Root};
pub use recall::Recall;
pub use subject::{Subject, Whole};
pub use verifier::Verifier;
pub use watch::{Update, watch};
