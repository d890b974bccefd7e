//! The `npamp` command, run as its users run it.

mod association;
mod bad_input;
mod conformance;
mod crash;
mod export;
mod fetch;
mod gate;
mod guards;
mod keys;
mod mappings;
mod mcp;
mod outside;
mod pins;
mod pins_cloned;
mod push;
mod readme;
mod release;
mod revocation;
mod running;
mod service;
mod signers;
mod sigstore;
mod sparing;
mod support;
mod trees;
mod web;
