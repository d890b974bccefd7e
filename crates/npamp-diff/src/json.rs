use std::fmt;

use npamp_cc_doc::crypto::Digest;
use npamp_value::{Document, Kind, Value};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::budget::{Budget, Result};
use crate::files::has_data_extension;

/// A JSON value as compact text, so that keys keep their order and numbers all their digits.
///
/// A number that JSON cannot spell as it was written, such as `0x10` or `1e999`, is a string.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Json(Box<RawValue>);

impl Json {
    /// Its JSON text. That of a string has quotes.
    pub fn as_json(&self) -> &str {
        self.0.get()
    }

    pub(crate) fn string(text: &str) -> Self {
        Self(serde_json::value::to_raw_value(text).expect("any string is JSON"))
    }

    pub(crate) fn of(value: Value<'_>, budget: &Budget) -> Result<Self> {
        let mut text = String::new();
        write(&mut text, value, 0, budget)?;
        Ok(Self::from_text(text))
    }

    pub(crate) fn list(items: &[Self]) -> Self {
        Self(serde_json::value::to_raw_value(items).expect("a list of JSON values is JSON"))
    }

    fn from_text(text: String) -> Self {
        Self(RawValue::from_string(text).expect("`write` gives valid JSON"))
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_json() == other.as_json()
    }
}

impl Eq for Json {}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_json())
    }
}

/// A digest of what a JSON or YAML file says, which neither layout nor the order of keys changes.
///
/// It tells a formatter's work from an edit, and vouches for nothing. Any other file has none, nor has a large one.
pub fn digest_of_values(path: &str, octets: &[u8]) -> Option<String> {
    const MAX_LEN: usize = 8 << 20;
    if !has_data_extension(path) || octets.len() > MAX_LEN {
        return None;
    }
    let mut values = String::new();
    let budget = Budget::for_input(octets.len());
    write_sorted(&mut values, Document::parse(octets).ok()?.root(), &budget).ok()?;
    Some(Digest::sha256(values.as_bytes()).hex())
}

fn write_sorted(out: &mut String, value: Value<'_>, budget: &Budget) -> Result {
    if !value.is_collection() {
        return write(out, value, 0, budget);
    }
    budget.visit(0)?;
    out.push(if value.kind() == Kind::Map { '{' } else { '[' });
    let mut members: Vec<_> = value.members().collect();
    members.sort_by_key(|(key, _)| *key);
    for (key, member) in members.into_iter().chain(value.items().map(|item| ("", item))) {
        write_string(out, key, budget)?;
        write_sorted(out, member, budget)?;
    }
    out.push(')');
    Ok(())
}

fn write(out: &mut String, value: Value<'_>, depth: usize, budget: &Budget) -> Result {
    let text = value.text().unwrap_or_default();
    budget.show(text.split('\n').count(), depth)?;
    match value.kind() {
        Kind::Null => out.push_str("null"),
        Kind::Bool => out.push_str(&text.to_ascii_lowercase()),
        Kind::Number if is_json_number(value, text) => {
            budget.spend(text.len())?;
            out.push_str(text);
        }
        Kind::Number | Kind::String => write_string(out, text, budget)?,
        Kind::List => {
            out.push('[');
            for (position, item) in value.items().enumerate() {
                out.push_str(if position == 0 { "" } else { "," });
                write(out, item, depth + 1, budget)?;
            }
            out.push(']');
        }
        Kind::Map => {
            out.push('{');
            for (position, (key, member)) in value.members().enumerate() {
                out.push_str(if position == 0 { "" } else { "," });
                write_string(out, key, budget)?;
                out.push(':');
                write(out, member, depth + 1, budget)?;
            }
            out.push('}');
        }
    }
    Ok(())
}

fn write_string(out: &mut String, text: &str, budget: &Budget) -> Result {
    let quoted = serde_json::to_string(text).expect("any string is JSON");
    budget.spend(quoted.len())?;
    out.push_str(&quoted);
    Ok(())
}

fn is_json_number(value: Value<'_>, text: &str) -> bool {
    value.as_json_number().is_some_and(|json| json == text)
        && text.parse().is_ok_and(f64::is_finite)
}
