//! Why a verb failed, as the values that Python makes an exception of.

use std::any::Any;
use std::fmt::Display;

use npamp_sdk::{Error, ErrorKind};
use pyo3::IntoPyObject;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(IntoPyObject)]
pub(crate) struct Failure {
    exit_status: u8,
    message: String,
    next_step: Option<String>,
    /// The name of a carriage error's code.
    code: Option<String>,
}

impl Failure {
    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn local(message: impl Display) -> Self {
        Self::new(ErrorKind::Local, message)
    }

    pub(crate) fn of_pin(failed: npamp_sdk::report::Failed) -> Self {
        Self { message: failed.to_string(), ..failed.error.into() }
    }

    pub(crate) fn of_panic(panic: &(dyn Any + Send)) -> Self {
        let fixed = panic.downcast_ref::<&str>().copied();
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = fixed.or(formatted).unwrap_or("a panic");
        Self::local(format!("a bug in npamp: {cause}")).next("report it, with what led to it")
    }

    pub(crate) fn next(self, step: &'static str) -> Self {
        Self { next_step: Some(step.into()), ..self }
    }

    fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { exit_status: kind as u8, message: message.to_string(), next_step: None, code: None }
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let report = serde_json::json!(npamp_sdk::report::Failure::from(&error));
        let cause = &report["error"];
        let name = cause["name"].as_str().map(str::to_owned);
        Self {
            next_step: npamp::next_step(&error),
            code: if cause["code"].is_null() { None } else { name },
            ..Self::new(error.kind(), &error)
        }
    }
}
