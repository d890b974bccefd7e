//! The part of an agents.json that names its sources.

use std::fmt;

use npamp_cc_doc::Bundle;
use percent_encoding::percent_decode_str;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
pub(crate) struct Manifest {
    /// At most one more than [`Bundle::MAX_SOURCES`].
    #[serde(deserialize_with = "bounded")]
    pub(crate) sources: Vec<Reference>,
}

#[derive(Deserialize)]
pub(crate) struct Reference {
    pub(crate) id: String,
    #[serde(default)]
    pub(crate) path: String,
}

fn bounded<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Reference>, D::Error> {
    deserializer.deserialize_seq(Bounded)
}

struct Bounded;

impl<'de> Visitor<'de> for Bounded {
    type Value = Vec<Reference>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut kept: Vec<Reference> = Vec::new();
        let mut named = 0;
        while named <= Bundle::MAX_SOURCES {
            let Some(entry) = entries.next_element::<Reference>()? else { return Ok(kept) };
            let is_full = kept.len() > Bundle::MAX_SOURCES;
            if is_full && entry.id.is_empty() {
                continue;
            }
            // A consumer skips an entry with no id before it counts, so those must not push out
            // a real source.
            if is_full && let Some(nameless) = kept.iter().position(|kept| kept.id.is_empty()) {
                kept.remove(nameless);
            }
            named += usize::from(!entry.id.is_empty());
            kept.push(entry);
        }
        while entries.next_element::<IgnoredAny>()?.is_some() {}
        Ok(kept)
    }
}

pub(crate) fn last_segment(url: &str) -> String {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    percent_decode_str(path.rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().into_owned()
}
