#![doc = include_str!("../README.md")]

mod root;
mod verifier;

pub use root::TrustRoot;
pub use verifier::{Error, Verifier};

/// The most octets in a bundle. A usual one has about 10,000.
pub const MAX_BUNDLE_LEN: usize = 256 << 10;

/// The most octets in a trust root.
pub const MAX_ROOT_LEN: usize = 1 << 20;
