//! Policies, releases and key bindings through the public API.

mod bindings;
mod bundles;
mod formats;
mod identities;
mod listings;
mod releases;
mod retention;
mod revocations;
mod signatures;
mod signers;
mod succession;
mod support;
