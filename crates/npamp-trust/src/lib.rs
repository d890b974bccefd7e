#![doc = include_str!("../README.md")]

mod dsse;
mod error;
mod evidence;
mod history;
mod key_binding;
mod policy;
mod release;
mod resave;
mod time;
mod verified;
mod vouching;

pub use dsse::{Signed, Statement};
pub use error::{FormatError, KeyFailure, Refusal};
pub use history::History;
pub use key_binding::KeyBinding;
pub use policy::{Context, Policy, TrustedKey};
pub use release::Release;
pub use resave::explain_resave;
pub use verified::{Assurance, Verdict, Verified, VerifiedBundle};
pub use {npamp_cc_doc as cc_doc, npamp_crypto as crypto};
