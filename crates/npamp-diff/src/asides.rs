//! The text of a YAML file that is in no value. A model that is given the file reads it all the same.

use npamp_value::Document;

use crate::budget::{Budget, Result};
use crate::edits::Editor;
use crate::{Change, Json};

struct Line {
    text: String,
    /// Unknown for a member that was overridden.
    number: Option<usize>,
}

/// An entry like `blank` for each run of comments, directives, anchors and tags that differs.
pub(crate) fn compare(
    old: Option<&Document>,
    new: &Document,
    blank: &Change,
    editor: &mut Editor,
    budget: &Budget,
) -> Result<Vec<Change>> {
    let old = old.map_or(Ok(Vec::new()), |old| lines(old, budget))?;
    let new = lines(new, budget)?;
    let mut changes = Vec::new();
    for edit in editor.between(&texts(&old), &texts(&new)) {
        let old = &old[edit.old];
        let new = &new[edit.new];
        let note = match new.first().or(old.first()) {
            Some(Line { text, number: Some(number) }) => format!("{} at line {number}", kind(text)),
            _ => "a merged member that another overrides".into(),
        };
        budget.keep(blank.text_len())?;
        changes.push(Change { old: joined(old), new: joined(new), ..blank.clone() }.noted(note));
    }
    Ok(changes)
}

fn lines(document: &Document, budget: &Budget) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for aside in document.asides() {
        budget.spend(size_of::<Line>() + aside.text.len())?;
        lines.push(Line {
            text: aside.text.trim_end_matches([' ', '\t']).into(),
            number: Some(aside.line),
        });
    }
    for (key, value) in document.overridden_members() {
        budget.keep(key.len())?;
        lines.push(Line { text: format!("{key}: {}", Json::of(value, budget)?), number: None });
    }
    Ok(lines)
}

pub(crate) fn kind(text: &str) -> &'static str {
    match text.chars().next() {
        Some('#') => "a comment",
        Some('%') => "a directive",
        Some('&') => "an anchor",
        _ => "a tag",
    }
}

fn texts(lines: &[Line]) -> Vec<&str> {
    lines.iter().map(|line| &line.text[..]).collect()
}

fn joined(lines: &[Line]) -> Option<Json> {
    (!lines.is_empty()).then(|| Json::string(&texts(lines).join("\n")))
}
