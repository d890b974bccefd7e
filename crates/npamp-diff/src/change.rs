use std::sync::Arc;

use npamp_model::Class;
use serde::Serialize;

use crate::Json;
use crate::overview::Overview;

/// One difference between two sides.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The pin that it belongs to. [`compare`](crate::compare) leaves this to its caller.
    pub pin: Option<String>,
    /// The file's path: on the old side if the file is gone, else on the new.
    pub file: String,
    /// A JSON pointer: into the old file if the value is gone, else into the new.
    pub pointer: String,
    /// The tool or operation, or else the part of the description.
    pub label: String,
    /// What it means for an agent.
    pub class: Class,
    /// The value before, unless it is new.
    pub old: Option<Json>,
    /// The value after, unless it is gone.
    pub new: Option<Json>,

    /// The way from the labelled thing to the value, with items by name.
    #[serde(skip)]
    pub(crate) trail: String,
    /// What happened, where the values do not show it.
    #[serde(skip)]
    pub(crate) note: String,
    /// Whether it comes before the others of its class.
    #[serde(skip)]
    pub(crate) is_leading: bool,
    /// For a reference that leads elsewhere, the job that compared its targets.
    #[serde(skip)]
    pub(crate) job: Option<JobId>,
    /// Those of all jobs. They refer to each other, so only a change outside them has them.
    #[serde(skip)]
    pub(crate) findings: Option<Arc<[Findings]>>,
    /// If a reference stands in for a value, which of the two is that value.
    #[serde(skip)]
    pub(crate) inline: Option<Inline>,
    /// That of the comparison which found it.
    #[serde(skip)]
    pub(crate) overview: Option<Arc<Overview>>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Inline {
    Old,
    New,
}

/// What one job found behind a reference.
#[derive(Debug, Eq, PartialEq)]
pub(crate) struct Findings {
    pub(crate) changes: Vec<Change>,
    /// The jobs that found something in what its new values refer to.
    pub(crate) searches: Vec<JobId>,
}

pub(crate) type JobId = usize;

impl Change {
    /// The note of a change whose values are the old place and the new.
    pub(crate) const MOVED: &str = "moved";
    /// A change between two texts that the caller found itself, such as in a trust policy.
    pub fn new(
        file: impl Into<String>,
        pointer: impl Into<String>,
        label: impl Into<String>,
        class: Class,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Self {
        let pointer = pointer.into();
        Self {
            pin: None,
            file: file.into(),
            trail: pointer.clone(),
            pointer,
            label: label.into(),
            class,
            old: old.map(Json::string),
            new: new.map(Json::string),
            note: String::new(),
            is_leading: false,
            job: None,
            findings: None,
            inline: None,
            overview: None,
        }
    }

    pub(crate) fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// The octets of its text, but for its values, which are paid for as they are written.
    pub(crate) fn text_len(&self) -> usize {
        [&self.file, &self.pointer, &self.label, &self.trail, &self.note]
            .map(String::len)
            .iter()
            .sum()
    }
}
