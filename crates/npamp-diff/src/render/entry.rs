//! What is shown of one change.

use std::collections::{HashMap, HashSet};
use std::ptr;

use npamp_model::Class;
use npamp_value::Document;

use super::fold::Fold;
use super::line::{Line, Script, Sign, counted, escaped};
use super::{outline, words};
use crate::change::{Findings, Inline, JobId};
use crate::edits::Editor;
use crate::{Change, Json};

pub(super) struct Entry {
    pub(super) class: Class,
    /// Where it is, and what happened.
    pub(super) heading: String,
    pub(super) body: Vec<Line>,
    /// How many references it lies behind, up to `MAX_DEPTH`.
    pub(super) depth: usize,
}

/// Turns changes into entries. It shows the findings of each job once, with the first that has them.
#[derive(Default)]
pub(super) struct Entries {
    /// With the number of the change that they were shown for.
    shown: HashMap<*const Findings, usize>,
    /// That of the present change.
    number: usize,
    left_out: HashSet<usize>,
    editor: Editor,
}

/// The entry of a change, then those for what lies behind it.
pub(super) struct Block {
    pub(super) entries: Vec<Entry>,
    /// Whether some of it was shown for an earlier change, and that was left out.
    pub(super) is_incomplete: bool,
}

enum Step<'a> {
    Change(&'a Change),
    Search(JobId),
}

impl Entries {
    /// It keeps its own stack, since references may lead on for any length.
    pub(super) fn of(&mut self, fold: &Fold<'_>) -> Block {
        let change = fold.first();
        let mut shared_key = fold.shared_key();
        self.number += 1;
        let all_findings = change.findings.as_deref().unwrap_or_default();
        let mut block = Block { entries: Vec::new(), is_incomplete: false };
        let mut shares_a_search = false;
        let mut steps = vec![(Step::Change(change), 0)];
        while let Some((step, depth)) = steps.pop() {
            let (job, inner_depth) = match step {
                Step::Change(change) => (change.job, MAX_DEPTH.min(depth + 1)),
                Step::Search(job) => (Some(job), depth),
            };
            let findings = job.and_then(|job| all_findings.get(job));
            let earlier = findings.and_then(|findings| self.mark_shown(findings));
            block.is_incomplete |= earlier.is_some_and(|it| self.left_out.contains(&it));
            match step {
                Step::Change(change) => {
                    let mut body = body(change, &mut self.editor);
                    body.extend(findings.map(|findings| remark(findings, earlier.is_some())));
                    let heading =
                        heading(change, shared_key.take().as_ref().unwrap_or(&change.trail));
                    block.entries.push(Entry { class: change.class, heading, body, depth });
                }
                Step::Search(_) => shares_a_search |= earlier.is_some_and(|it| it != self.number),
            }
            if let Some(Findings { changes, searches }) = findings.filter(|_| earlier.is_none()) {
                let searches = searches.iter().map(|&job| Step::Search(job));
                let inner = changes.iter().map(Step::Change).chain(searches);
                steps.extend(inner.rev().map(|step| (step, inner_depth)));
            }
        }
        if shares_a_search && let Some(last) = block.entries.last_mut() {
            last.body.push(notice("more comes with it, as shown for another reference"));
        }
        block
    }

    /// Notes that the last block is not shown after all.
    pub(super) fn leave_out_last(&mut self) {
        self.left_out.insert(self.number);
    }

    /// The number of the change that they were shown for already, if they were.
    fn mark_shown(&mut self, findings: &Findings) -> Option<usize> {
        if findings.changes.is_empty() && findings.searches.is_empty() {
            return None;
        }
        let earlier = self.shown.get(&ptr::from_ref(findings)).copied();
        self.shown.entry(findings).or_insert(self.number);
        earlier
    }
}

fn remark(findings: &Findings, was_shown: bool) -> Line {
    notice(match findings.changes[..] {
        [] => "what it stands for is the same",
        _ if was_shown => "what it stands for differs as shown for another reference",
        _ => "what it stands for differs:",
    })
}

fn heading(change: &Change, trail: &str) -> String {
    let note = match (&change.old, &change.new) {
        _ if !change.note.is_empty() => &change.note,
        (None, Some(_)) if change.class != Class::Unreadable => "new",
        (Some(_), None) => "gone",
        _ => "",
    };
    let trail = escaped(trail, Script::of(change.class));
    match (&trail[..], note) {
        (_, "") => trail,
        ("", _) => note.into(),
        _ => format!("{trail} ({note})"),
    }
}

fn body(change: &Change, editor: &mut Editor) -> Vec<Line> {
    let script = Script::of(change.class);
    // Such a value has been compared with the reference's target, and their differences are shown.
    let compared = change.inline.filter(|_| change.job.is_none() || change.findings.is_some());
    let old = change.old.as_ref().filter(|_| compared != Some(Inline::Old)).map(Shown::of);
    let new = change.new.as_ref().filter(|_| compared != Some(Inline::New)).map(Shown::of);
    if let (Some(old), Some(new)) = (&old, &new) {
        let texts = match (old.text(), new.text()) {
            (Some(old), Some(new)) => Some([old.to_owned(), new.to_owned()]),
            _ if change.note == "reordered" => Some([old.sequence(), new.sequence()]),
            _ => None,
        };
        if let Some([old, new]) = &texts
            && change.class == Class::Execution
            && old.contains('\n')
        {
            return words::whole_lines(old, new, script, editor);
        }
        if let Some([old, new]) = texts
            && old != new
            && let Some(lines) = words::lines(&old, &new, script, editor)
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

/// What lies deeper is shown all the same, with no more indent.
const MAX_DEPTH: usize = 4;
const MAX_REMOVED_LINES: usize = 8;
