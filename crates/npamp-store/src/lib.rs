#![doc = include_str!("../README.md")]

mod agreements;
mod cause;
mod destination;
mod error;
mod files;
mod folder;
mod held;
mod home;
mod keys;
pub mod layout;
mod loaded;
mod loader;
mod locate;
mod lock;
mod marker;
mod plan;
mod proofs;
mod read;
mod reading;
mod signatures;
mod stamp;
mod switch;
mod tree;
mod wanted;
mod write;

pub use destination::Destination;
pub use error::Error;
pub use files::Files;
pub use folder::Folder;
pub use home::{Home, LockedHistory};
pub use keys::{read_public_key, read_signing_key, write_key_pair};
pub use loaded::Loaded;
pub use loader::Loader;
pub use read::read_file;
pub use write::write_file;
pub use {npamp_cc_doc as cc_doc, npamp_crypto as crypto, npamp_trust as trust};
