#![doc = include_str!("../README.md")]

mod destination;
mod error;
mod files;
mod home;
mod keys;
pub mod layout;
mod loaded;
mod loader;
mod locate;
mod proofs;
mod write;

pub use destination::Destination;
pub use error::Error;
pub use files::{Files, Folder, read_file};
pub use home::{Home, LockedHistory};
pub use keys::{read_public_key, read_signing_key, write_key_pair};
pub use loaded::Loaded;
pub use loader::Loader;
pub use write::write_file;
pub use {npamp_cc_doc as cc_doc, npamp_crypto as crypto, npamp_trust as trust};
