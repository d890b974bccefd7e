//! The form for a pull request's comment. All text of a document is in a code span or a fence,
//! where nothing is a link, an image, HTML or a mention.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::entry::{Entries, Entry};
use super::fold::{Fold, Group};
use super::line::{Script, counted, escaped};
use super::{Report, Step, summary};
use crate::Change;

pub(super) fn write(report: &Report<'_>) -> String {
    let mut out = format!("**{}**\n", report.headline());
    let mut lists = String::new();
    for section in report.sections() {
        _ = writeln!(lists, "{}:", section.title);
        section.fitting().for_each(|line| _ = writeln!(lists, "  {}", without_fences(&line)));
    }
    if !lists.is_empty() {
        _ = write!(out, "\n```text\n{lists}```\n");
    }
    out.extend(report.filtered().map(|filtered| format!("\n{filtered}\n")));

    let steps = steps(&report.steps);
    let groups = report.groups();
    let room = MAX_LEN.saturating_sub(out.len() + steps.len() + NOTICE_LEN);
    let Selection { kept, left_out, .. } = Selection::of(&groups, room);
    if !left_out.is_empty() {
        let counts = summary::counts(left_out);
        _ = writeln!(
            out,
            "\n**Too long for a comment, and not shown: {counts}.** See the text or HTML form."
        );
    }
    for (group, folds) in kept {
        // No line can close the fence, since each starts with a sign or a class.
        _ = write!(
            out,
            "{}{OPENING}{}{CLOSING}",
            heading(&groups[group]),
            String::from_iter(folds.into_values())
        );
    }
    out + &steps
}

/// What fits. A class gets room only once every higher one is there whole.
struct Selection<'a> {
    /// The text of each fold, by the positions of its group and of itself.
    kept: BTreeMap<usize, BTreeMap<usize, String>>,
    left_out: Vec<&'a Change>,
    room: usize,
}

/// A fold, and where it stands.
struct Placed<'a, 'f> {
    group: usize,
    position: usize,
    fold: &'f Fold<'a>,
}

impl<'a> Selection<'a> {
    fn of(groups: &[Group<'a>], room: usize) -> Self {
        let mut ranked = Vec::new();
        for (group, Group { folds, .. }) in groups.iter().enumerate() {
            ranked.extend(folds.iter().enumerate().map(|(position, fold)| Placed {
                group,
                position,
                fold,
            }));
        }
        ranked.sort_by_key(|placed| placed.fold.first().class);

        let mut selection = Self { kept: BTreeMap::new(), left_out: Vec::new(), room };
        let mut entries = Entries::default();
        for class in ranked.chunk_by(|a, b| a.fold.first().class == b.fold.first().class) {
            if selection.left_out.is_empty() {
                class
                    .iter()
                    .for_each(|placed| selection.take(placed, &groups[placed.group], &mut entries));
                class.iter().for_each(|placed| selection.list_all_places(placed));
            } else {
                selection.left_out.extend(class.iter().flat_map(|placed| &placed.fold.0));
            }
        }
        selection
    }

    /// Takes a fold with its first few places, if that fits.
    fn take(&mut self, placed: &Placed<'a, '_>, group: &Group<'_>, entries: &mut Entries) {
        let block = entries.of(placed.fold);
        let mut text = String::new();
        block.entries.iter().for_each(|entry| write_entry(&mut text, entry));
        text += &places(placed.fold, FIRST_PLACES);
        let frame = match self.kept.contains_key(&placed.group) {
            true => 0,
            false => heading(group).len() + OPENING.len() + CLOSING.len(),
        };
        if frame + text.len() > self.room || block.is_incomplete {
            entries.leave_out_last();
            return self.left_out.extend(&placed.fold.0);
        }
        self.room -= frame + text.len();
        self.kept.entry(placed.group).or_default().insert(placed.position, text);
    }

    fn list_all_places(&mut self, placed: &Placed<'a, '_>) {
        let kept =
            self.kept.get_mut(&placed.group).and_then(|folds| folds.get_mut(&placed.position));
        let Some(text) = kept else { return };
        let (first, all) = (places(placed.fold, FIRST_PLACES), places(placed.fold, usize::MAX));
        if let Some(room) = (self.room + first.len()).checked_sub(all.len()) {
            self.room = room;
            text.replace_range(text.len() - first.len().., &all);
        }
    }
}

fn places(fold: &Fold<'_>, most: usize) -> String {
    let places = fold.places();
    let mut out = String::new();
    places.iter().take(most).for_each(|place| _ = writeln!(out, "… at {}", without_fences(place)));
    if places.len() > most {
        _ = writeln!(out, "… and {}", counted(places.len() - most, "more place"));
    }
    out
}

fn steps(steps: &[Step]) -> String {
    let mut out = String::new();
    for (written, Step { words, command }) in steps.iter().enumerate() {
        let line = match command {
            Some(command) => format!(
                "{}: {}",
                escaped(words, Script::Any),
                code_span(&escaped(command, Script::Any))
            ),
            None => code_span(&escaped(words, Script::Any)),
        };
        if out.len() + line.len() > MAX_STEPS_LEN {
            return format!(
                "{out}\nThe text form has {}.\n",
                counted(steps.len() - written, "more such line")
            );
        }
        _ = writeln!(out, "\n{line}");
    }
    out
}

fn heading(group: &Group<'_>) -> String {
    let file = if group.file.is_empty() {
        String::new()
    } else {
        format!(" in {}", code_span(&group.file))
    };
    format!("\n#### {}{file}\n\n", code_span(&group.label))
}

fn code_span(escaped: &str) -> String {
    if escaped.is_empty() { "` `".into() } else { format!("`{}`", escaped.replace('`', "\\u{60}")) }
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

/// GitHub takes 65,536 characters. The rest is for what a caller adds.
const MAX_LEN: usize = 60_000;
/// The most that it takes to say what is left out.
const NOTICE_LEN: usize = 400;
const MAX_STEPS_LEN: usize = 10_000;
const MAX_WIDTH: usize = 110;
const FIRST_PLACES: usize = 5;
const OPENING: &str = "```diff\n";
const CLOSING: &str = "```\n";
