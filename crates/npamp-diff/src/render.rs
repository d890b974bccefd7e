//! The forms for a reviewer. All show the same lines, in which a document's text is already escaped.

mod entry;
mod fold;
mod html;
mod line;
mod markdown;
mod outline;
mod summary;
mod text;
mod words;

use npamp_model::Class;

use self::fold::Group;
pub(crate) use self::line::is_visible;
use self::line::{Script, escaped};
use self::summary::Section;
pub use self::summary::Summary;
pub use self::text::Colour;
use crate::Change;

/// Changes as a reviewer gets them: a summary of at most 60 lines, then the entries, ranked.
///
/// The same edit in three or more places is one entry that lists them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<'a> {
    changes: &'a [Change],
    /// Shows the entries of these classes only, and counts the rest. With none it shows all.
    pub classes: Vec<Class>,
    /// Leaves out every entry.
    pub is_summary: bool,
    /// Why something was not compared at all, one line for each.
    pub failures: Vec<String>,
    /// What the caller adds to the summary.
    pub notes: Vec<Note>,
    /// What the reviewer can do next.
    pub steps: Vec<Step>,
}

/// A list in the summary of a [`Report`].
#[derive(Clone, Debug)]
pub struct Note {
    /// Its heading.
    pub title: &'static str,
    /// Each is escaped when it is shown.
    pub lines: Vec<String>,
    /// Whether it is a cause for alarm, and so comes first.
    pub is_grave: bool,
}

/// A line at the end of a [`Report`].
#[derive(Clone, Debug)]
pub struct Step {
    /// What it is for.
    pub words: String,
    /// A shell command, if there is one to run.
    pub command: Option<String>,
}

impl<'a> Report<'a> {
    /// All of `changes`.
    pub fn new(changes: &'a [Change]) -> Self {
        Self {
            changes,
            classes: Vec::new(),
            is_summary: false,
            failures: Vec::new(),
            notes: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// The changes of the [`classes`](Self#structfield.classes) that are shown.
    pub fn shown(&self) -> impl Iterator<Item = &'a Change> {
        self.changes.iter().filter(|change| self.shows(change))
    }

    /// For a terminal or a log. Characters that are invisible, or that a terminal acts on, are escapes.
    pub fn text(&self, colour: Colour) -> String {
        text::write(self, colour)
    }

    /// CommonMark of at most 60,000 octets, so that a comment can hold it.
    ///
    /// The lowest classes are left out first, and it says so.
    pub fn markdown(&self) -> String {
        markdown::write(self)
    }

    /// One page that loads nothing, with filters, search, and old beside new.
    pub fn html(&self) -> String {
        html::write(self)
    }

    fn shows(&self, change: &Change) -> bool {
        self.classes.is_empty() || self.classes.contains(&change.class)
    }

    fn headline(&self) -> String {
        let counts = summary::counts(self.changes);
        if self.failures.is_empty() {
            counts
        } else {
            format!("{counts} in what could be compared")
        }
    }

    fn sections(&self) -> Vec<Section> {
        summary::sections(self.changes, &self.failures, &self.notes)
    }

    /// What the filter leaves out, in words.
    fn filtered(&self) -> Option<String> {
        let hidden: Vec<_> = self.changes.iter().filter(|change| !self.shows(change)).collect();
        let is_told = !hidden.is_empty() && !self.is_summary;
        is_told.then(|| format!("Filtered out: {}", summary::counts(hidden)))
    }

    fn groups(&self) -> Vec<Group<'a>> {
        if self.is_summary { Vec::new() } else { fold::groups(self.shown()) }
    }
}

impl Step {
    fn in_words(&self) -> String {
        let command = self.command.iter().map(|command| format!(": {command}"));
        escaped(&format!("{}{}", self.words, String::from_iter(command)), Script::Any)
    }
}

/// The [text](Report::text) of all `changes`. It ends with a line break.
pub fn to_text(changes: &[Change], colour: Colour) -> String {
    Report::new(changes).text(colour)
}

/// What a version brings, given its `changes` from nothing: what runs, its hosts and its hidden text.
pub fn inventory(changes: &[Change]) -> String {
    text::of_sections(&summary::inventory(changes))
}

/// The [Markdown](Report::markdown) of all `changes`.
pub fn to_markdown(changes: &[Change]) -> String {
    Report::new(changes).markdown()
}
