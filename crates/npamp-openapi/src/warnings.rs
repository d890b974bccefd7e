use std::collections::BTreeSet;

/// Warnings without repeats, sorted, and bounded in number.
#[derive(Debug, Default)]
pub struct Warnings {
    kept: BTreeSet<String>,
    has_more: bool,
}

impl Warnings {
    /// The most that are kept. Which ones does not depend on the order of their arrival.
    pub const MAX: usize = 100;

    /// Adds one.
    pub fn push(&mut self, warning: String) {
        self.kept.insert(warning);
        if self.kept.len() > Self::MAX {
            self.kept.pop_last();
            self.has_more = true;
        }
    }

    /// The warnings, and a last one if some were left out.
    pub fn into_vec(self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.kept);
        if self.has_more {
            warnings.push(format!("there are more warnings than these {}", Self::MAX));
        }
        warnings
    }
}

/// A document's text for a message: in quotes, with control characters escaped, and cut if long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

const MAX_QUOTED: usize = 200;
