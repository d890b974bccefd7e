//! The ids of requests.

use std::fmt;

use crate::json::{Json, quote};

/// Two are equal only in type and value. Those that a peer may confuse sort next to each other.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Id {
    /// What is left once a peer has made a number of it, if it can.
    likeness: String,
    /// As JSON: a number as it was written, a string with the fewest escapes.
    text: String,
}

impl Id {
    pub(crate) const MAX_LEN: usize = 1024;

    pub(crate) fn read(value: Json<'_>) -> Option<Self> {
        if value.text().len() > Self::MAX_LEN {
            return None;
        }
        if value.is_number() {
            return Some(Self { likeness: likeness(value.text()), text: value.text().into() });
        }
        let content = value.as_str()?;
        // It may stand for any half of a surrogate pair.
        if content.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        Some(Self::string(&content))
    }

    pub(crate) fn string(content: &str) -> Self {
        Self { likeness: likeness(content), text: quote(content) }
    }

    /// Whether a lax peer takes one for the other, as with `1`, `1.0` and `"1"`.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        self.likeness == other.likeness
    }

    /// A bound that sorts before all that resemble this.
    pub(crate) fn first_resembling(&self) -> Self {
        Self { likeness: self.likeness.clone(), text: String::new() }
    }

    pub(crate) fn number(number: u64) -> Self {
        let text = number.to_string();
        Self { likeness: likeness(&text), text }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn likeness(content: &str) -> String {
    match content.trim().parse::<f64>() {
        // Adding zero drops the sign of -0.
        Ok(number) => format!("{:e}", number + 0.0),
        Err(_) => content.into(),
    }
}
