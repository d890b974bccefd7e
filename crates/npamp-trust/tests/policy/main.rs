//! Policies, releases and key bindings through the public API.

mod bindings;
mod formats;
mod releases;
mod signatures;
mod signers;
mod support;
