//! The form for a terminal or a log.

use std::fmt::Write;

use npamp_model::Class;

use super::Report;
use super::entry::{Entries, Entry};
use super::line::{Line, Mark, Sign};
use super::summary::Section;

/// Whether text has ANSI colours.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Colour {
    /// Changed words are marked as `[-old-]{+new+}`.
    Never,
    /// Old words are red and struck through, and new ones green and underlined.
    Always,
}

pub(super) fn write(report: &Report<'_>, colour: Colour) -> String {
    let mut page = Page { out: String::new(), colour };
    page.styled(BOLD, &report.headline());
    page.out.push('\n');
    report.sections().iter().for_each(|section| page.section(section));
    page.out.extend(report.filtered().map(|filtered| filtered + "\n"));

    let mut entries = Entries::default();
    for group in report.groups() {
        page.out.push('\n');
        page.styled(BOLD, &group.label);
        if !group.file.is_empty() && group.file != group.label {
            page.styled(DIM, &format!("  ({})", group.file));
        }
        page.out.push('\n');
        for fold in &group.folds {
            entries.of(fold).entries.iter().for_each(|entry| page.entry(entry));
            fold.places().iter().for_each(|place| page.place(place));
        }
    }
    if !report.changes.is_empty() && !report.steps.is_empty() {
        page.out.push('\n');
    }
    report.steps.iter().for_each(|step| _ = writeln!(page.out, "{}", step.in_words()));
    page.out
}

pub(super) fn of_sections(sections: &[Section]) -> String {
    let mut page = Page { out: String::new(), colour: Colour::Never };
    sections.iter().for_each(|section| page.section(section));
    page.out
}

struct Page {
    out: String,
    colour: Colour,
}

impl Page {
    fn section(&mut self, section: &Section) {
        self.styled(if section.is_grave { BOLD_RED } else { BOLD }, section.title);
        self.out.push_str(":\n");
        section.fitting().for_each(|line| _ = writeln!(self.out, "  {line}"));
    }

    fn entry(&mut self, entry: &Entry) {
        let indent = 2 + 4 * entry.depth;
        self.out.push_str(&" ".repeat(indent));
        self.styled(class_style(entry.class), &entry.class.to_string());
        if !entry.heading.is_empty() {
            _ = write!(self.out, "  {}", entry.heading);
        }
        self.out.push('\n');
        for line in &entry.body {
            self.out.push_str(&" ".repeat(indent + 2));
            self.line(line);
            self.out.push('\n');
        }
    }

    fn place(&mut self, place: &str) {
        self.styled(DIM, &format!("    {} at ", Sign::Notice));
        _ = writeln!(self.out, "{place}");
    }

    fn line(&mut self, line: &Line) {
        let style = match line.sign {
            Sign::Added => GREEN,
            Sign::Removed => RED,
            Sign::Notice => DIM,
            Sign::Edited | Sign::Unchanged => PLAIN,
        };
        self.styled(style, &line.sign.to_string());
        if line.spans.iter().any(|span| !span.text.is_empty()) {
            self.out.push(' ');
        }
        if self.colour == Colour::Never {
            return self.out.push_str(&line.marked());
        }
        for span in &line.spans {
            let style = match span.mark {
                Mark::None => style,
                Mark::Deleted => RED_STRUCK,
                Mark::Inserted => GREEN_UNDERLINED,
                Mark::Notice => DIM,
            };
            self.styled(style, &span.text);
        }
    }

    fn styled(&mut self, style: &str, text: &str) {
        if self.colour == Colour::Never || style == PLAIN {
            return self.out.push_str(text);
        }
        _ = write!(self.out, "\x1b[{style}m{text}\x1b[0m");
    }
}

fn class_style(class: Class) -> &'static str {
    match class {
        Class::Unreadable | Class::Execution | Class::Destination => BOLD_RED,
        Class::Instruction => BOLD_YELLOW,
        Class::Capability | Class::Removal => CYAN,
        _ => DIM,
    }
}

// The parameters of ECMA-48's Select Graphic Rendition.
const PLAIN: &str = "";
const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const CYAN: &str = "36";
const BOLD_RED: &str = "1;31";
const BOLD_YELLOW: &str = "1;33";
const RED_STRUCK: &str = "9;31";
const GREEN_UNDERLINED: &str = "1;4;32";
