//! What is shown of one change.

use std::collections::HashSet;

use npamp_cc_doc::Class;
use npamp_value::Document;

use super::escape::{Script, escaped};
use super::line::{Line, Sign, counted};
use super::{outline, words};
use crate::{Change, Json};

pub(super) struct Entry {
    pub(super) class: Class,
    /// Where it is, and what happened.
    pub(super) heading: String,
    pub(super) body: Vec<Line>,
    /// The differences between a reference's targets.
    pub(super) details: Vec<Entry>,
}

/// Turns changes into entries, and remembers which targets it has shown.
#[derive(Default)]
pub(super) struct Entries {
    shown: HashSet<*const Change>,
}

impl Entries {
    pub(super) fn of(&mut self, change: &Change) -> Entry {
        let mut body = body(change);
        let mut details = Vec::new();
        match change.details.as_deref() {
            None => {}
            Some([]) => body.push(notice("what it stands for is the same")),
            Some(changes) if self.shown.insert(changes.as_ptr()) => {
                body.push(notice("what it stands for differs:"));
                details.extend(changes.iter().map(|change| self.of(change)));
            }
            Some(_) => body.push(notice("what it stands for differs as for an earlier reference")),
        }
        Entry { class: change.class, heading: heading(change), body, details }
    }
}

fn heading(change: &Change) -> String {
    let note = match (&change.old, &change.new) {
        _ if !change.note.is_empty() => &change.note,
        (None, Some(_)) if change.class != Class::Unreadable => "new",
        (Some(_), None) => "gone",
        _ => "",
    };
    let trail = escaped(&change.trail, Script::Any);
    match (&trail[..], note) {
        (_, "") => trail,
        ("", _) => note.into(),
        _ => format!("{trail} ({note})"),
    }
}

fn body(change: &Change) -> Vec<Line> {
    let script = if change.class == Class::Destination { Script::Ascii } else { Script::Any };
    let old = change.old.as_ref().map(Shown::of);
    let new = change.new.as_ref().map(Shown::of);
    if let (Some(old), Some(new)) = (&old, &new) {
        let texts = match (old.text(), new.text()) {
            (Some(old), Some(new)) => Some([old.to_owned(), new.to_owned()]),
            _ if change.note == "reordered" => Some([old.sequence(), new.sequence()]),
            _ => None,
        };
        if let Some([old, new]) = texts
            && old != new
            && let Some(lines) = words::lines(&old, &new, script)
        {
            return lines;
        }
    }

    let mut lines = old.map_or(Vec::new(), |old| old.lines(Sign::Removed, script));
    // What an agent will read is never shortened.
    if new.is_none() && lines.len() > MAX_REMOVED_LINES + 1 {
        let rest = counted(lines.len() - MAX_REMOVED_LINES, "more removed line");
        lines.truncate(MAX_REMOVED_LINES);
        lines.push(notice(&format!("{rest} not shown; the JSON form has them")));
    }
    lines.extend(new.map_or(Vec::new(), |new| new.lines(Sign::Added, script)));
    lines
}

fn notice(text: &str) -> Line {
    Line::new(Sign::Notice, text.into())
}

struct Shown<'a> {
    json: &'a str,
    document: Option<Document>,
}

impl<'a> Shown<'a> {
    fn of(json: &'a Json) -> Self {
        Self { json: json.as_json(), document: outline::parsed(json.as_json()) }
    }

    fn text(&self) -> Option<&str> {
        self.document.as_ref()?.root().as_str()
    }

    /// A list's items as words.
    fn sequence(&self) -> String {
        let Some(document) = &self.document else { return self.json.into() };
        let items = document.root().items();
        let word = |item: npamp_value::Value<'_>| match item.text() {
            Some(text) => text.to_owned(),
            None => format!("{item:?}"),
        };
        items.map(word).collect::<Vec<_>>().join(" · ")
    }

    fn lines(&self, sign: Sign, script: Script) -> Vec<Line> {
        let lines = match &self.document {
            Some(document) => outline::lines(document.root(), script),
            None => vec![escaped(self.json, script)],
        };
        lines.into_iter().map(|text| Line::new(sign, text)).collect()
    }
}

const MAX_REMOVED_LINES: usize = 8;
