//! One line of an entry's body.

use std::fmt::{self, Write};

pub(super) struct Line {
    pub(super) sign: Sign,
    pub(super) spans: Vec<Span>,
}

/// Every line starts with one, so no text of a document can pass for a heading.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Added,
    Removed,
    /// Its spans say what changed.
    Edited,
    Unchanged,
    /// Our own words.
    Notice,
}

pub(super) struct Span {
    pub(super) mark: Mark,
    pub(super) text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    None,
    Deleted,
    Inserted,
    /// Our own words.
    Notice,
}

impl Line {
    pub(super) fn new(sign: Sign, text: String) -> Self {
        Self { sign, spans: vec![Span { mark: Mark::None, text }] }
    }

    /// Its text without colour.
    pub(super) fn marked(&self) -> String {
        let mut out = String::new();
        for Span { mark, text } in &self.spans {
            let has_markers = matches!(self.sign, Sign::Edited | Sign::Unchanged);
            let text = if has_markers { without_markers(text) } else { text.clone() };
            _ = match mark {
                Mark::None | Mark::Notice => write!(out, "{text}"),
                Mark::Deleted => write!(out, "[-{text}-]"),
                Mark::Inserted => write!(out, "{{+{text}+}}"),
            };
        }
        out
    }
}

impl fmt::Display for Sign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char(match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Edited => '~',
            Self::Unchanged => '|',
            Self::Notice => '…',
        })
    }
}

/// Text that looks like a marker could make a new word seem deleted.
fn without_markers(text: &str) -> String {
    text.replace("[-", "[\\-").replace("-]", "-\\]").replace("{+", "{\\+").replace("+}", "+\\}")
}

/// Such as `1 line` and `2 lines`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
