//! Python's handle on a verb.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::SystemTime;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{Arguments, Rejected};
use crate::failure::Failure;
use crate::logs::Sink;
use crate::mailbox::{Line, Mailbox, Message};
use crate::verbs;
use crate::worker::Link;

/// A verb that is running. No method blocks, and dropping it cancels the verb.
#[pyclass(module = "npamp_sdk._native")]
pub(crate) struct Call {
    /// Absent once it is closed.
    link: Option<Link>,
    /// After a `fork`, the worker and whatever its locks guard belong to this process alone.
    process: u32,
    is_asked: bool,
}

#[pymethods]
impl Call {
    #[new]
    fn new(verb: &str, arguments: Bound<'_, PyDict>, log_level: u32) -> PyResult<Self> {
        let mailbox = Arc::new(Mailbox::new()?);
        let link = Link { mailbox, asked: Arc::default(), cancelled: Arc::default() };
        let start = || {
            let work = verbs::prepare(verb, Arguments::new(arguments))?;
            Ok(work.spawn(link.clone(), Sink::new(link.mailbox.clone(), log_level))?)
        };
        let started = catch_unwind(AssertUnwindSafe(start));
        match started.unwrap_or_else(|panic| Err(Failure::of_panic(&*panic).into())) {
            Ok(()) => {}
            Err(Rejected::Type(error)) => return Err(error),
            Err(Rejected::Value(failure)) => link.mailbox.post(Message::Failure(failure)),
        }
        Ok(Self { link: Some(link), process: std::process::id(), is_asked: false })
    }

    /// A descriptor that becomes readable when there is something to take.
    fn fileno(&self) -> PyResult<i64> {
        Ok(self.link()?.mailbox.bell.descriptor())
    }

    /// Has a watch look for its next update, unless it is doing so.
    fn ask(&mut self) -> PyResult<()> {
        let link = self.link()?;
        if !self.is_asked {
            link.asked.notify_one();
        }
        self.is_asked = true;
        Ok(())
    }

    /// The kind and content of the next message, if there is one.
    fn take(&mut self, py: Python<'_>) -> PyResult<Option<(&'static str, Py<PyAny>)>> {
        let Some(message) = self.link()?.mailbox.take() else { return Ok(None) };
        Ok(Some(match message {
            Message::Log(line) => ("log", line.into_pyobject(py)?.into_any().unbind()),
            Message::Update { valid_until: Some(end), .. } if end <= SystemTime::now() => {
                self.link()?.asked.notify_one();
                let line = Line::warning("an update expired before it was taken".into());
                ("log", line.into_pyobject(py)?.into_any().unbind())
            }
            Message::Report(report) | Message::Update { report, .. } => {
                self.is_asked = false;
                ("report", report.into_python(py)?)
            }
            Message::Failure(failure) => {
                ("failure", failure.into_pyobject(py)?.into_any().unbind())
            }
            Message::End => ("end", py.None()),
        }))
    }

    /// Stops the verb, which then posts its end.
    fn cancel(&self) {
        if let Some(link) = &self.link
            && !self.is_inherited()
        {
            link.cancelled.notify_one();
        }
    }

    /// Cancels the verb, and gives up the descriptor.
    fn close(&mut self) {
        self.cancel();
        let link = self.link.take();
        if self.is_inherited() {
            std::mem::forget(link);
        }
    }
}

impl Call {
    fn link(&self) -> PyResult<&Link> {
        if self.is_inherited() {
            return Err(PyRuntimeError::new_err(
                "this was started before a fork, and runs in the parent; start another here",
            ));
        }
        self.link.as_ref().ok_or_else(|| PyValueError::new_err("the call is closed"))
    }

    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.close();
    }
}
