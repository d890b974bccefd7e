//! The document formats that this binary carries.

use std::sync::Arc;

use npamp_cc_doc::Mapping;

/// A new mapping is one more line.
fn all() -> Vec<Arc<dyn Mapping>> {
    vec![
        Arc::new(npamp_map_agents_json::AgentsJson),
        Arc::new(npamp_map_a2a_card::A2aCard),
        Arc::new(npamp_map_oasf::Oasf),
    ]
}

pub(crate) fn names() -> Vec<&'static str> {
    all().iter().map(|mapping| mapping.name()).collect()
}

pub(crate) fn named(name: &str) -> Result<Arc<dyn Mapping>, String> {
    let found = all().into_iter().find(|mapping| mapping.name().eq_ignore_ascii_case(name));
    found.ok_or_else(|| format!("there is no mapping {name:?}; use one of {}", names().join(", ")))
}
