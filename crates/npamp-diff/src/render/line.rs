//! One line of an entry's body. Every character of a document is visible in it, and none of them is markup.

use std::fmt::{self, Write};

use npamp_model::Class;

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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Script {
    Any,
    /// For an address, in which a letter that only looks Latin leads somewhere else.
    Ascii,
}

impl Script {
    pub(super) fn of(class: Class) -> Self {
        if class == Class::Destination { Self::Ascii } else { Self::Any }
    }
}

/// The text on one line.
pub(super) fn escaped(text: &str, script: Script) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        match c {
            '\\' if text[at..].starts_with("\\u{") => out.push_str("\\u{5c}"),
            ' '..='~' => out.push(c),
            '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if script == Script::Any && is_visible(c) => out.push(c),
            _ => out.extend(c.escape_unicode()),
        }
    }
    out
}

pub(crate) fn is_visible(c: char) -> bool {
    // The standard library knows controls, format characters, odd spaces and unassigned code
    // points. It leaves a combining mark alone if it follows something.
    let is_printable = format!("a{c}").escape_debug().count() == 2;
    is_printable && !is_blank(c)
}

/// Letters, marks and symbols that draw nothing: Unicode's Default_Ignorable_Code_Point where the
/// general category does not show it, and the empty Braille cell and note head.
fn is_blank(c: char) -> bool {
    matches!(
        c,
        '\u{34f}'
            | '\u{115f}'..='\u{1160}'
            | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{2800}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{ffa0}'
            | '\u{1d159}'
            | '\u{e0000}'..='\u{e0fff}'
    )
}
