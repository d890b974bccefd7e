use std::time::SystemTime;

use npamp_cc_doc::Mapping;
use npamp_crypto::Registry;

/// What a verification depends on besides the policy and the set.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) mapping: &'a dyn Mapping,
    pub(crate) registry: &'a Registry,
    pub(crate) now: SystemTime,
}

impl<'a> Context<'a> {
    /// Verifies documents of `mapping` at the time `now`, with the verifiers of `registry`.
    pub fn new(mapping: &'a dyn Mapping, registry: &'a Registry, now: SystemTime) -> Self {
        Self { mapping, registry, now }
    }
}
