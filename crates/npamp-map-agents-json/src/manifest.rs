//! The part of an agents.json that names its sources.

use std::collections::BTreeMap;
use std::fmt;

use npamp_cc_doc::{Bundle, parse_json};
use percent_encoding::percent_decode_str;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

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

/// The members that tell an agents.json from other JSON.
#[derive(Deserialize)]
struct Marks {
    #[serde(rename = "agentsJson")]
    version: Option<IgnoredAny>,
    sources: Option<IgnoredAny>,
    openapi: Option<IgnoredAny>,
    swagger: Option<IgnoredAny>,
}

/// The sources, with each path where it stands in the text.
#[derive(Deserialize)]
struct Written<'a> {
    #[serde(borrow)]
    sources: Vec<WrittenReference<'a>>,
}

#[derive(Deserialize)]
struct WrittenReference<'a> {
    id: String,
    #[serde(borrow)]
    path: Option<&'a RawValue>,
}

pub(crate) fn check_marks(document: &[u8]) -> Result<(), String> {
    let Marks { version, sources, openapi, swagger } = parse_json(document)?;
    // serde takes a list for a struct too.
    let is_object = document.iter().find(|octet| b"{[".contains(octet)) == Some(&b'{');
    let is_description = openapi.or(swagger).is_some();
    if is_object && !is_description && version.or(sources).is_some() {
        return Ok(());
    }
    Err("it is no agents.json, which has `agentsJson` or `sources`".into())
}

/// `document` with these paths for its sources, and every other octet as it was.
pub(crate) fn with_paths(
    document: &[u8],
    paths: &BTreeMap<String, String>,
) -> Result<Vec<u8>, String> {
    let text = str::from_utf8(document).map_err(|error| error.to_string())?;
    let text = text.trim_start_matches('\u{feff}');
    let Written { sources } = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let mut moved = String::new();
    let mut copied = 0;
    for source in sources {
        let (Some(old), Some(new)) = (source.path, paths.get(&source.id)) else { continue };
        let start = old.get().as_ptr().addr() - text.as_ptr().addr();
        moved.push_str(&text[copied..start]);
        moved.push_str(&serde_json::Value::from(new.as_str()).to_string());
        copied = start + old.get().len();
    }
    moved.push_str(&text[copied..]);
    Ok(moved.into())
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
