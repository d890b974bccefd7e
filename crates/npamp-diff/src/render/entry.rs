//! What is shown of one change.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;

use npamp_model::Class;
use npamp_value::Document;

use super::line::{Line, Script, Sign, counted, escaped};
use super::{outline, words};
use crate::change::{Findings, JobId};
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
    pub(super) fn of(&mut self, change: &Change) -> Block {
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
                    let heading = heading(change);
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
            last.body.push(notice("more comes with it, as shown for an earlier reference"));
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
        _ if was_shown => "what it stands for differs as for an earlier reference",
        _ => "what it stands for differs:",
    })
}

fn heading(change: &Change) -> String {
    let note = match (&change.old, &change.new) {
        _ if !change.note.is_empty() => &change.note,
        (None, Some(_)) if change.class != Class::Unreadable => "new",
        (Some(_), None) => "gone",
        _ => "",
    };
    let trail = escaped(&change.trail, script(change));
    match (&trail[..], note) {
        (_, "") => trail,
        ("", _) => note.into(),
        _ => format!("{trail} ({note})"),
    }
}

fn script(change: &Change) -> Script {
    if change.class == Class::Destination { Script::Ascii } else { Script::Any }
}

fn body(change: &Change, editor: &mut Editor) -> Vec<Line> {
    let script = script(change);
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

/// The changes of one label in one file, ranked.
pub(super) struct Group<'a> {
    pub(super) label: &'a str,
    /// The pin, if there is one, and the file.
    pub(super) place: String,
    pub(super) changes: Vec<&'a Change>,
}

/// The groups, ranked by the first change of each.
pub(super) fn of(changes: &[Change]) -> Vec<Group<'_>> {
    let mut ranked = Vec::from_iter(changes);
    ranked.sort_by_key(|change| change.class);
    let mut groups: Vec<Group<'_>> = Vec::new();
    let mut positions = HashMap::new();
    for change in ranked {
        let key = (&change.pin, &change.file, &change.label);
        let position = *positions.entry(key).or_insert(groups.len());
        if position == groups.len() {
            let place = match &change.pin {
                Some(pin) => format!("{pin}: {}", change.file),
                None => change.file.clone(),
            };
            groups.push(Group { label: &change.label, place, changes: Vec::new() });
        }
        groups[position].changes.push(change);
    }
    groups
}

/// Such as `3 changes: 1 instruction, 2 capability`.
pub(super) fn summary<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let mut counts = BTreeMap::new();
    for change in changes {
        *counts.entry(change.class).or_insert(0) += 1;
    }
    if counts.is_empty() {
        return "No changes".into();
    }
    let classes: Vec<_> = counts.iter().map(|(class, count)| format!("{count} {class}")).collect();
    format!("{}: {}", counted(counts.values().sum(), "change"), classes.join(", "))
}

/// What lies deeper is shown all the same, with no more indent.
const MAX_DEPTH: usize = 4;
const MAX_REMOVED_LINES: usize = 8;
