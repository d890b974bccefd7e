//! Why a command failed: its exit status, the cause and the next step.

use std::collections::HashSet;
use std::fmt::{self, Display};

use npamp_sdk::wire::Printable;
use npamp_sdk::{Error, ErrorKind, Misuse, report};

use crate::{hints, logging, output};

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    kind: ErrorKind,
    message: String,
    /// What there is to choose from, one on each line.
    choices: Box<[String]>,
    hint: Option<String>,
    json: Box<report::Failure>,
}

impl Failure {
    pub(crate) fn local(message: impl Display) -> Self {
        let kind = ErrorKind::Local;
        let message = message.to_string();
        Self {
            kind,
            json: Box::new(report::Failure::new(kind, message.clone())),
            message,
            choices: Box::default(),
            hint: None,
        }
    }

    pub(crate) fn with_hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Something changed, and the command has said what.
    pub(crate) fn changed() -> Self {
        Self::reported(ErrorKind::Changed)
    }

    /// The command has said all that there is to say.
    pub(crate) fn reported(kind: ErrorKind) -> Self {
        Self { kind, ..Self::local("") }
    }

    /// Logs each pin's failure, and fails as the first does.
    pub(crate) fn report_each(failures: Vec<report::Failed>) -> Result {
        let Some(kind) = failures.first().map(|first| first.error.kind()) else { return Ok(()) };
        let mut said = HashSet::new();
        for failed in failures {
            let message = failed.to_string();
            let mut failure = Self { message, ..failed.error.into() };
            failure.hint.take_if(|hint| !said.insert(hint.clone()));
            if said.insert(failure.message.clone()) {
                failure.report(false);
            }
        }
        Err(Self::reported(kind))
    }

    pub(crate) fn report(self, as_json: bool) -> u8 {
        if self.message.is_empty() {
            return self.kind as u8;
        }
        tracing::error!("{}", self.message);
        self.choices.iter().for_each(|choice| tracing::info!("  {}", Printable(choice)));
        if let Some(hint) = self.hint {
            tracing::error!(target: logging::HINT, "{hint}");
        }
        if as_json {
            // The failure itself is already on standard error.
            let _ = output::json(&self.json);
        }
        self.kind as u8
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let (message, choices) = match &error {
            Error::Misuse(Misuse::WhichFolder(origins)) => (
                "the folder is no skill or plugin itself, but has these:".into(),
                origins[..].into(),
            ),
            error => (error.to_string(), Box::default()),
        };
        Self {
            kind: error.kind(),
            message,
            choices,
            hint: hints::next_step(&error),
            json: Box::new((&error).into()),
        }
    }
}

impl From<output::Unwritable> for Failure {
    fn from(output::Unwritable(cause): output::Unwritable) -> Self {
        Self::local(format!("cannot write to standard output: {cause}"))
    }
}
