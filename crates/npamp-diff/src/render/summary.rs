//! What a reviewer should know before any entry: counts, new hosts, and what has come or gone.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use npamp_model::Class;
use serde::Serialize;

use super::line::{Script, counted, escaped};
use crate::Change;
use crate::hosts::Mention;
use crate::overview::{Overview, Turnover};

/// The whole of a summary, to be serialised. Nothing in it is escaped.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary<'a> {
    counts: BTreeMap<Class, usize>,
    hosts: Vec<Host<'a>>,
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
            summary.add(pin, &overview.callables, "");
        }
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

/// The lists that are not empty. Each gets a few lines, and the earlier ones get the rest.
pub(super) fn sections(changes: &[Change], failures: &[String]) -> Vec<Section> {
    let Summary { hosts, gone, moved, new, .. } = Summary::of(changes);
    let hosts = |destination| {
        let hosts = hosts.iter().filter(|host| host.destination == destination);
        hosts.map(|host| line(host.pin, host.name, Script::Ascii)).collect()
    };
    let unreadable =
        changes.iter().filter(|change| change.class == Class::Unreadable).map(|change| {
            let why = if change.note.is_empty() { &change.label } else { &change.note };
            line(change.pin.as_deref(), &format!("{}: {why}", change.file), Script::Any)
        });
    let section = |title, is_grave, lines| Section { title, lines, shown: 0, is_grave };
    let mut sections = vec![
        section("Not compared", true, failures.iter().map(|it| escaped(it, Script::Any)).collect()),
        section("New hosts that requests or credentials go to", true, hosts(true)),
        section("Unreadable", true, unreadable.collect()),
        section("New hosts that a text names", false, hosts(false)),
        section("Gone", false, gone.iter().map(Named::line).collect()),
        section("Pins", false, pins(changes)),
        section("Moved", false, moved.iter().map(Named::line).collect()),
        section("New", false, new.iter().map(Named::line).collect()),
    ];
    sections.retain(|section| !section.lines.is_empty());

    let least = |section: &Section| section.lines.len().min(MIN_LINES);
    let mut spare = MAX_LINES - sections.iter().map(|section| 1 + least(section)).sum::<usize>();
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
