//! The `npamp` command, run as its users run it.

mod action;
mod association;
mod bad_input;
mod buckets;
mod conformance;
mod crash;
mod defaults;
mod export;
mod fetch;
mod gate;
mod guards;
mod keyless;
mod keys;
mod manual;
mod mappings;
mod mcp;
mod operating;
mod outside;
mod pins;
mod pins_cloned;
mod push;
mod release;
mod review;
mod revocation;
mod running;
mod service;
mod signers;
mod sigstore;
mod skills;
mod sparing;
mod stored;
mod support;
mod trees;
mod web;
#[cfg(target_os = "linux")]
mod wine;
