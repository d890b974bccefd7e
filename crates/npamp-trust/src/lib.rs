#![doc = include_str!("../README.md")]

mod anchor;
mod assurance;
mod checks;
mod context;
mod dsse;
mod error;
mod evidence;
mod history;
mod in_toto;
mod key_binding;
mod policy;
mod release;
mod resave;
mod signatures;
mod signer;
mod time;
mod trusted_key;
mod verified;
mod vouching;
mod weighing;

pub use assurance::Assurance;
pub use context::Context;
pub use dsse::{Signed, Statement};
pub use error::{FormatError, KeyFailure, Refusal};
pub use evidence::Verdict;
pub use history::History;
pub use key_binding::KeyBinding;
pub use policy::Policy;
pub use release::Release;
pub use resave::explain_resave;
pub use signer::Signer;
pub use time::parse_time;
pub use trusted_key::TrustedKey;
pub use verified::{Verified, VerifiedBundle};
pub use {npamp_cc_doc as cc_doc, npamp_crypto as crypto};
