//! What a reviewer should know before any entry: counts, new hosts, and what has come or gone.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use npamp_model::Class;
use serde::Serialize;

use super::Note;
use super::line::{Script, counted, escaped};
use crate::Change;
use crate::hosts::Mention;
use crate::overview::{Overview, Turnover};

/// The whole of a summary, to be serialised. Nothing in it is escaped.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary<'a> {
    counts: BTreeMap<Class, usize>,
    execution: Vec<Named<'a>>,
    hosts: Vec<Host<'a>>,
    hidden: Vec<Named<'a>>,
    gone: Vec<Named<'a>>,
    moved: Vec<Named<'a>>,
    new: Vec<Named<'a>>,
}

#[derive(Clone, Debug, Serialize)]
struct Host<'a> {
    pin: Option<&'a str>,
    name: &'a str,
    destination: bool,
}

#[derive(Clone, Debug, Serialize)]
struct Named<'a> {
    pin: Option<&'a str>,
    name: String,
}

impl<'a> Summary<'a> {
    /// That of `changes`, which may be of several comparisons.
    pub fn of(changes: &'a [Change]) -> Self {
        let mut summary = Self { counts: by_class(changes), ..Self::default() };
        let mut seen = HashSet::new();
        let mut overviews: Vec<(Option<&str>, &Overview)> = Vec::new();
        for change in changes {
            let overview = change.overview.as_ref().filter(|it| seen.insert(Arc::as_ptr(it)));
            overviews.extend(overview.map(|overview| (change.pin.as_deref(), &**overview)));
        }

        for &(pin, overview) in &overviews {
            for (name, mention) in &overview.hosts {
                summary.hosts.push(Host {
                    pin,
                    name,
                    destination: *mention == Mention::Destination,
                });
            }
            summary
                .hidden
                .extend(overview.hidden.iter().map(|name| Named { pin, name: name.clone() }));
            summary.add(pin, &overview.callables, "");
        }
        let mut listed = HashSet::new();
        let runs = changes.iter().filter(|it| it.class == Class::Execution).map(Named::of);
        summary.execution.extend(runs.filter(|it| listed.insert((it.pin, it.name.clone()))));
        summary.hosts.sort_by_key(|host| !host.destination);
        let named: HashSet<_> = summary.gone.iter().map(|it| (it.pin, it.name.clone())).collect();
        let removals =
            changes.iter().filter(|it| it.class == Class::Removal && !it.pointer.is_empty());
        summary.gone.extend(
            removals.map(Named::of).filter(|it| !named.contains(&(it.pin, it.name.clone()))),
        );
        overviews.iter().for_each(|&(pin, overview)| summary.add(pin, &overview.files, "file "));
        summary
    }

    fn host_lines(&self, destination: bool) -> Vec<String> {
        let hosts = self.hosts.iter().filter(|host| host.destination == destination);
        hosts.map(|host| line(host.pin, host.name, Script::Ascii)).collect()
    }

    fn add(&mut self, pin: Option<&'a str>, turnover: &Turnover, kind: &str) {
        let named = |name: &String| Named { pin, name: format!("{kind}{name}") };
        self.new.extend(turnover.new.iter().map(named));
        self.gone.extend(turnover.gone.iter().map(named));
        self.moved
            .extend(turnover.moved.iter().map(|[old, new]| named(&format!("{old} -> {new}"))));
    }
}

impl<'a> Named<'a> {
    fn of(change: &'a Change) -> Self {
        let label = change.label.split(", used by ").next().unwrap_or_default();
        let name = if change.trail.is_empty() {
            label.into()
        } else {
            format!("{label}: {}", change.trail)
        };
        Self { pin: change.pin.as_deref(), name }
    }

    fn line(&self) -> String {
        line(self.pin, &self.name, Script::Any)
    }
}

/// One list of a summary. Its lines are escaped.
pub(super) struct Section {
    pub(super) title: &'static str,
    pub(super) lines: Vec<String>,
    /// How many of them there is room for.
    pub(super) shown: usize,
    pub(super) is_grave: bool,
}

impl Section {
    /// The lines that fit, and one that counts the rest.
    pub(super) fn fitting(&self) -> impl Iterator<Item = String> {
        self.lines[..self.shown].iter().map(|line| shortened(line)).chain(self.rest())
    }

    pub(super) fn rest(&self) -> Option<String> {
        (self.shown < self.lines.len())
            .then(|| format!("and {} more", self.lines.len() - self.shown))
    }
}

pub(super) fn sections(changes: &[Change], failures: &[String], notes: &[Note]) -> Vec<Section> {
    let summary = Summary::of(changes);
    let notes = |is_grave| {
        let notes = notes.iter().filter(move |note| note.is_grave == is_grave);
        notes.map(move |note| section(note.title, is_grave, all_escaped(&note.lines)))
    };
    let mut sections = vec![section("Not compared", true, all_escaped(failures))];
    sections.extend(notes(true));
    sections.extend([
        section("Changes to what runs", true, lines(&summary.execution)),
        section("New hosts that requests or credentials go to", true, summary.host_lines(true)),
        section("Unreadable", true, unreadable(changes)),
        section("New hidden text", true, lines(&summary.hidden)),
        section("New hosts that a text names", false, summary.host_lines(false)),
        section("Gone", false, lines(&summary.gone)),
        section("Pins", false, pins(changes)),
        section("Moved", false, lines(&summary.moved)),
        section("New", false, lines(&summary.new)),
    ]);
    sections.extend(notes(false));
    fitted(sections)
}

pub(super) fn inventory(changes: &[Change]) -> Vec<Section> {
    let summary = Summary::of(changes);
    fitted(vec![
        section("What runs", true, lines(&summary.execution)),
        section("Hosts that requests or credentials go to", true, summary.host_lines(true)),
        section("Unreadable", true, unreadable(changes)),
        section("Hidden text", true, lines(&summary.hidden)),
        section("Hosts that a text names", false, summary.host_lines(false)),
    ])
}

fn section(title: &'static str, is_grave: bool, lines: Vec<String>) -> Section {
    Section { title, lines, shown: 0, is_grave }
}

fn lines(names: &[Named<'_>]) -> Vec<String> {
    names.iter().map(Named::line).collect()
}

fn all_escaped(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| escaped(text, Script::Any)).collect()
}

fn unreadable(changes: &[Change]) -> Vec<String> {
    let describe = |change: &Change| {
        let why = if change.note.is_empty() { &change.label } else { &change.note };
        line(change.pin.as_deref(), &format!("{}: {why}", change.file), Script::Any)
    };
    changes.iter().filter(|change| change.class == Class::Unreadable).map(describe).collect()
}

/// The lists that are not empty. Each gets a few lines, and the earlier ones get the rest.
fn fitted(mut sections: Vec<Section>) -> Vec<Section> {
    sections.retain(|section| !section.lines.is_empty());
    let share = (MAX_LINES / sections.len().max(1)).saturating_sub(1).clamp(1, MIN_LINES);

    let least = |section: &Section| section.lines.len().min(share);
    let mut spare = MAX_LINES.saturating_sub(sections.iter().map(|it| 1 + least(it)).sum());
    for section in &mut sections {
        let room = section.lines.len().min(least(section) + spare);
        spare -= room - least(section);
        section.shown = if room < section.lines.len() { room - 1 } else { room };
    }
    sections
}

/// The counts of each pin, if there are several.
fn pins(changes: &[Change]) -> Vec<String> {
    let mut by_pin: BTreeMap<&str, Vec<&Change>> = BTreeMap::new();
    for change in changes {
        by_pin.entry(change.pin.as_deref().unwrap_or_default()).or_default().push(change);
    }
    if by_pin.len() < 2 {
        return Vec::new();
    }
    by_pin
        .into_iter()
        .map(|(pin, changes)| line(Some(pin), &counts(changes), Script::Any))
        .collect()
}

fn line(pin: Option<&str>, text: &str, script: Script) -> String {
    escaped(&pin.map_or(text.into(), |pin| format!("{pin}: {text}")), script)
}

/// The middle is left out, since the end of a host's name says whose it is.
fn shortened(line: &str) -> String {
    if line.len() <= MAX_LINE_LEN {
        return line.into();
    }
    let start = &line[..line.floor_char_boundary(MAX_LINE_LEN / 2)];
    format!("{start} … {}", &line[line.ceil_char_boundary(line.len() - MAX_LINE_LEN / 2)..])
}

pub(super) fn by_class<'a>(
    changes: impl IntoIterator<Item = &'a Change>,
) -> BTreeMap<Class, usize> {
    let mut counts = BTreeMap::new();
    changes.into_iter().for_each(|change| *counts.entry(change.class).or_insert(0) += 1);
    counts
}

/// Such as `3 changes: 1 instruction, 2 capability`.
pub(super) fn counts<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let counts = by_class(changes);
    if counts.is_empty() {
        return "No changes".into();
    }
    let classes: Vec<_> = counts.iter().map(|(class, count)| format!("{count} {class}")).collect();
    format!("{}: {}", counted(counts.values().sum(), "change"), classes.join(", "))
}

/// Of the 60, the rest are for the counts, a fence, and a step or two.
const MAX_LINES: usize = 52;
const MIN_LINES: usize = 4;
const MAX_LINE_LEN: usize = 240;
