//! What a diff found, and the forms in which it is shown.

use npamp_diff::{Change, Class, Colour, Report, Step, Summary};
use serde::{Serialize, Serializer};

use super::{Document, Outcome};

/// What differs, ranked. It serialises to `diff --json`.
#[derive(Clone, Debug)]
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
    /// Its main document, unless it came from an MCP server.
    #[serde(skip)]
    pub main: Option<Document>,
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

    fn report(&self, showing: &Showing) -> Report<'_> {
        let mut report = Report::new(&self.changes);
        report.classes.clone_from(&showing.classes);
        report.is_summary = showing.is_summary;
        report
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
