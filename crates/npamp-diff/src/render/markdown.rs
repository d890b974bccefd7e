//! The form for a pull request's comment. All text of a document is in a code span or a fence,
//! where nothing is a link, an image, HTML or a mention.

use std::fmt::Write;

use super::entry::{self, Entries, Entry, Group};
use super::line::{Script, escaped};
use crate::Change;

/// The changes as CommonMark, in the order of [`to_text`](crate::to_text).
///
/// It stays under 60,000 octets, so that a comment can hold it, and says what it leaves out.
pub fn to_markdown(changes: &[Change]) -> String {
    let mut out = String::new();
    let mut entries = Entries::default();
    let mut left_out = Vec::new();
    for group in entry::of(changes) {
        let heading = heading(&group);
        let mut block = String::new();
        for change in group.changes {
            let room = MAX_LEN.saturating_sub(out.len() + heading.len() + block.len());
            let mut text = String::new();
            let shown = entries.of(change);
            shown.entries.iter().for_each(|entry| write_entry(&mut text, entry));
            if text.len() > room || shown.is_incomplete {
                entries.leave_out_last();
                left_out.push(change);
                continue;
            }
            block.push_str(&text);
        }
        if !block.is_empty() {
            // No line can close the fence, since each starts with a sign or a class.
            _ = write!(out, "{heading}```diff\n{block}```\n");
        }
    }
    let mut top = format!("**{}**\n", entry::summary(changes));
    if !left_out.is_empty() {
        let summary = entry::summary(left_out);
        _ = writeln!(
            top,
            "\n**Too long for a comment, and not shown: {summary}.** See the text form."
        );
    }
    top + &out
}

fn heading(group: &Group<'_>) -> String {
    format!("\n#### {} in {}\n\n", code_span(group.label), code_span(&group.place))
}

fn code_span(text: &str) -> String {
    let text = escaped(text, Script::Any).replace('`', "\\u{60}");
    if text.is_empty() { "` `".into() } else { format!("`{text}`") }
}

fn write_entry(out: &mut String, entry: &Entry) {
    let indent_text = "  ".repeat(entry.depth);
    let heading = format!("{}  {}", entry.class, entry.heading);
    _ = writeln!(out, "@@ {indent_text}{} @@", without_fences(heading.trim_end()));
    for line in &entry.body {
        for part in wrapped(&without_fences(&line.marked())) {
            _ = writeln!(out, "{} {indent_text}{part}", line.sign);
        }
    }
}

/// Some renderers end a fence in the middle of a line.
fn without_fences(text: &str) -> String {
    text.replace("```", "`\\`\\`\\")
}

/// A fence does not wrap, so the end of a long line would be out of sight.
fn wrapped(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some((limit, _)) = text.char_indices().nth(MAX_WIDTH) {
        let after_space = text[..limit].rfind(' ').map(|space| space + 1);
        let (part, rest) = text.split_at(after_space.filter(|&at| at > limit / 2).unwrap_or(limit));
        parts.push(part);
        text = rest;
    }
    parts.push(text);
    parts
}

/// GitHub takes 65,536 characters. The rest is for the summary, and what a caller adds.
const MAX_LEN: usize = 59_000;
const MAX_WIDTH: usize = 110;
