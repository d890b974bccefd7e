#![doc = include_str!("../README.md")]

#[cfg(feature = "object-store")]
mod bucket;
mod catalog;
mod condition;
mod folders;
mod mappings;

#[cfg(feature = "object-store")]
pub use bucket::{Bucket, UploadOptions, Uploaded};
pub use catalog::{Catalog, Listing, Provider, Summary};
pub use condition::Condition;
pub use folders::Folders;
pub use mappings::Mappings;
pub use npamp_cc_doc as cc_doc;
pub use npamp_store as store;
