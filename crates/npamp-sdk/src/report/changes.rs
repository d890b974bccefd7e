//! What a diff found, and the forms in which it is shown.

use npamp_diff::{Change, Class, Colour, Note, Report, Step, Summary};
use serde::{Serialize, Serializer};

use super::{Document, Outcome};

/// What differs, ranked. It serialises to `diff --json`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Changes {
    /// Each difference, the gravest class first.
    pub changes: Vec<Change>,
    /// For a project, what each origin offers now.
    pub candidates: Vec<Offered>,
}

/// A version of a pin that a diff showed, and that can now be approved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Offered {
    /// The pin's name.
    pub pin: String,
    /// Names its documents and policy exactly, in hexadecimal.
    pub digest: String,
    /// How many of the changes are its.
    pub changes: usize,
    /// Whether it has no changes, but approving it would bring the lock up to date.
    pub is_renewal: bool,
    /// How its commit follows the approved one, if it is from git and that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
    /// Its main document, unless it came from an MCP server.
    #[serde(skip)]
    pub main: Option<Document>,
}

/// The way from an approved commit to the one that is offered.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Commits {
    /// The approved one's id.
    pub from: String,
    /// The offered one's.
    pub to: String,
    /// Whether the second is known to descend from the first.
    pub descends: bool,
    /// If so, each commit after the first as its short id and its subject, the latest first. They are a stranger's text.
    pub between: Vec<String>,
    /// Why the history could not be fetched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// How much of a diff to show. By default, all of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Showing {
    /// Only the changes of these classes, with the rest counted. Nothing should then be approved.
    pub classes: Vec<Class>,
    /// Only the summary.
    pub is_summary: bool,
}

/// A form for a reviewer.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Form {
    /// For a terminal or a log.
    Text(Colour),
    /// For a pull request's comment.
    Markdown,
    /// One page for a browser.
    Html,
}

impl Changes {
    pub(crate) fn new(mut changes: Vec<Change>) -> Self {
        changes.sort_by_key(|change| change.class);
        Self { changes, candidates: Vec::new() }
    }

    /// Whether a change is of one of `classes`, or with none of any. An unreadable one may be of any class.
    pub fn has_any(&self, classes: &[Class]) -> bool {
        let counts =
            |class| classes.is_empty() || classes.contains(&class) || class == Class::Unreadable;
        self.changes.iter().any(|change| counts(change.class))
    }

    /// The part that is about one pin.
    pub fn of_pin(&self, name: &str) -> Self {
        let changes = self.changes.iter().filter(|change| change.pin.as_deref() == Some(name));
        let candidates = self.candidates.iter().filter(|offered| offered.pin == name);
        Self { changes: changes.cloned().collect(), candidates: candidates.cloned().collect() }
    }

    /// For changes from nothing: what runs, which hosts are named, and what text is hidden.
    pub fn inventory(&self) -> String {
        npamp_diff::inventory(&self.changes)
    }

    /// The changes and the commits that brought them, to be shown in any form.
    pub fn report(&self, showing: &Showing) -> Report<'_> {
        let mut report = Report::new(&self.changes);
        report.notes = self.notes();
        report.classes.clone_from(&showing.classes);
        report.is_summary = showing.is_summary;
        report
    }

    fn notes(&self) -> Vec<Note> {
        let mut broken =
            Note { title: "History that does not lead on", lines: Vec::new(), is_grave: true };
        let mut between = Note { title: "Commits", lines: Vec::new(), is_grave: false };
        for Offered { pin, changes, commits, .. } in &self.candidates {
            let Some(Commits { from, to, descends, between: listed, failure }) = commits else {
                continue;
            };
            match failure {
                Some(cause) => broken
                    .lines
                    .push(format!("{pin}: how {to:.7} follows {from:.7} is unknown: {cause}")),
                None if !descends => broken
                    .lines
                    .push(format!("{pin}: {to:.7} does not descend from the approved {from:.7}")),
                None if *changes > 0 => {
                    between.lines.extend(listed.iter().map(|commit| format!("{pin}: {commit}")))
                }
                None => {}
            }
        }
        vec![broken, between]
    }

    fn json(&self, showing: &Showing) -> Json<'_> {
        Json {
            summary: Summary::of(&self.changes),
            changes: (!showing.is_summary).then(|| self.report(showing).shown().collect()),
            candidates: if showing.is_whole() { &self.candidates } else { &[] },
        }
    }

    /// A candidate counts only on the machine that showed it, and a comment or a page is read elsewhere.
    fn steps(&self, form: Form, showing: &Showing) -> Vec<Step> {
        let is_here = matches!(form, Form::Text(_));
        let taking = |offers: &[&Offered]| {
            let names = String::from_iter(offers.iter().map(|it| format!(" {}", it.pin)));
            let exact = String::from_iter(offers.iter().map(|it| format!(" {it}")));
            let showing = if is_here { String::new() } else { format!("npamp diff{names}; ") };
            Step {
                words: "To take these changes".into(),
                command: Some(format!("{showing}npamp approve{exact}")),
            }
        };
        let (changed, same): (Vec<_>, Vec<_>) =
            self.candidates.iter().partition(|it| it.changes > 0);
        if !changed.is_empty() && !showing.is_whole() {
            return vec![Step {
                words: "A summary or a filtered diff leaves nothing to approve".into(),
                command: None,
            }];
        }
        if showing.is_summary {
            return Vec::new();
        }
        let unchanged = same.iter().filter(|_| is_here).map(|offered| Step {
            words: format!("{offered} has the approved documents"),
            command: None,
        });
        unchanged.chain(changed.chunks(1).map(taking)).collect()
    }
}

/// `NAME@DIGEST`, as `approve` takes it.
impl std::fmt::Display for Offered {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}@{}", self.pin, self.digest)
    }
}

impl Outcome<Changes> {
    /// The summary, which names each failure too, then the entries, and how to approve them.
    pub fn render(&self, form: Form, showing: &Showing) -> String {
        let mut report = self.done.report(showing);
        report.failures = self.failures.iter().map(ToString::to_string).collect();
        report.failures.dedup();
        report.steps = self.done.steps(form, showing);
        match form {
            Form::Text(colour) => report.text(colour),
            Form::Markdown => report.markdown(),
            Form::Html => report.html(),
        }
    }

    /// As `diff --json` prints it.
    pub fn json(&self, showing: &Showing) -> impl Serialize {
        self.json_with((!self.is_only_failures()).then(|| self.done.json(showing)))
    }

    /// Whether pins failed, and there is nothing to say of any other.
    pub fn is_only_failures(&self) -> bool {
        !self.failures.is_empty() && self.done.changes.is_empty() && self.done.candidates.is_empty()
    }
}

#[derive(Serialize)]
struct Json<'a> {
    summary: Summary<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<&'a Change>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    candidates: &'a [Offered],
}

impl Serialize for Changes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json(&Showing::default()).serialize(serializer)
    }
}

impl Showing {
    /// Whether every change is shown, so that they may be approved.
    pub fn is_whole(&self) -> bool {
        self.classes.is_empty() && !self.is_summary
    }
}
