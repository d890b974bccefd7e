#![doc = include_str!("../README.md")]

#[cfg(feature = "object-store")]
mod bucket;
mod catalog;
mod condition;
mod expiry;
mod folders;
mod mappings;
mod provider;

#[cfg(feature = "object-store")]
pub use bucket::{Bucket, UploadOptions, Uploaded};
pub use catalog::Catalog;
pub use condition::Condition;
pub use folders::Folders;
pub use mappings::Mappings;
pub use npamp_cc_doc as cc_doc;
pub use npamp_store as store;
pub use provider::{Listing, Provider, Summary};
