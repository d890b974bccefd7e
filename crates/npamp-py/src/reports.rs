//! The sdk's reports as plain values. Each becomes a dict, which `_reading.py` gives a type.
//!
//! A path is an `OsString`, since making a `pathlib` path would run Python code.

use std::ffi::OsString;
use std::time::{SystemTime, UNIX_EPOCH};

use npamp_sdk::diff::Colour;
use npamp_sdk::keys::KeyPair;
use npamp_sdk::{report, trust};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

use crate::failure::Failure;

/// What a worker makes without the interpreter.
pub(crate) trait Report: Send {
    fn into_python(self: Box<Self>, py: Python<'_>) -> PyResult<Py<PyAny>>;
}

impl<T: for<'py> IntoPyObject<'py> + Send> Report for T {
    fn into_python(self: Box<Self>, py: Python<'_>) -> PyResult<Py<PyAny>> {
        (*self).into_py_any(py)
    }
}

/// The members of a dict that is still to be made.
#[derive(Default)]
pub(crate) struct Plain(Vec<(&'static str, Box<dyn Report>)>);

impl Plain {
    pub(crate) fn with(mut self, name: &'static str, value: impl Report + 'static) -> Self {
        self.0.push((name, Box::new(value)));
        self
    }

    /// Has `report` as `--json` has it, under the name `details`.
    fn detailing(report: &impl Serialize) -> Self {
        Self::default().with("details", json(report))
    }

    /// Has the pins that failed, under the name `failures`.
    pub(crate) fn failing(failures: Vec<report::Failed>) -> Self {
        let failures: Vec<_> = failures.into_iter().map(Failure::of_pin).collect();
        Self::default().with("failures", failures)
    }

    pub(crate) fn each<T: Into<Self>>(reports: Vec<T>) -> Vec<Self> {
        reports.into_iter().map(Into::into).collect()
    }
}

impl<'py> IntoPyObject<'py> for Plain {
    type Target = PyDict;
    type Output = Bound<'py, PyDict>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let dict = PyDict::new(py);
        for (name, value) in self.0 {
            dict.set_item(name, value.into_python(py)?)?;
        }
        Ok(dict)
    }
}

/// What a watch reports.
pub(crate) trait Expiring {
    fn valid_until(&self) -> Option<SystemTime>;
}

impl Expiring for report::Fetched {
    fn valid_until(&self) -> Option<SystemTime> {
        self.document.verified.valid_until()
    }
}

impl Expiring for report::Mirrored {
    fn valid_until(&self) -> Option<SystemTime> {
        self.documents.iter().filter_map(|stored| stored.document.verified.valid_until()).min()
    }
}

/// A pin's checked octets, from which its view is made without reading any file again.
#[pyclass(frozen, module = "npamp_sdk._native")]
pub(crate) struct Pinned(pub(crate) npamp_sdk::Pinned);

impl From<report::Document> for Plain {
    fn from(document: report::Document) -> Self {
        Self::detailing(&document)
            .with("octets", document.verified.octets().clone())
            .with("sha256", document.verified.set().sha256().hex())
            .with("summary", document.to_string())
    }
}

impl From<report::Fetched> for Plain {
    fn from(fetched: report::Fetched) -> Self {
        fetched.document.into()
    }
}

impl From<report::View> for Plain {
    fn from(view: report::View) -> Self {
        Self::default()
            .with("document", Self::from(view.document))
            .with("octets", view.json)
            .with("external", view.external)
    }
}

impl From<report::Stored> for Plain {
    fn from(stored: report::Stored) -> Self {
        Self::default()
            .with("document", Self::from(stored.document))
            .with("file", OsString::from(stored.file))
            .with("entry", OsString::from(stored.entry))
    }
}

impl From<report::Mirrored> for Plain {
    fn from(mirrored: report::Mirrored) -> Self {
        Self::detailing(&mirrored.references).with("documents", Self::each(mirrored.documents))
    }
}

impl From<report::Checked> for Plain {
    fn from(checked: report::Checked) -> Self {
        Self::detailing(&checked.references).with("documents", Self::each(checked.documents))
    }
}

impl From<npamp_sdk::Pinned> for Plain {
    fn from(pinned: npamp_sdk::Pinned) -> Self {
        let sources = pinned.sources().map(|(id, octets)| (id.to_owned(), octets.clone()));
        let sources: Vec<_> = sources.collect();
        Self::default()
            .with("main", pinned.main().clone())
            .with("sources", sources)
            .with("mapping", pinned.mapping().to_owned())
            .with("digest", pinned.digest().to_owned())
            .with("dir", OsString::from(pinned.dir()))
            .with("entry", OsString::from(pinned.entry()))
            .with("pinned", Pinned(pinned))
    }
}

impl From<report::Outcome<report::Changes>> for Plain {
    fn from(outcome: report::Outcome<report::Changes>) -> Self {
        let all = &outcome.done;
        let mut report = all.report(&report::Showing::default());
        report.failures = outcome.failures.iter().map(ToString::to_string).collect();
        let (text, markdown, html) = (report.text(Colour::Never), report.markdown(), report.html());
        report.is_summary = true;
        let of_pin = |offered: &report::Offered| {
            all.of_pin(&offered.pin).report(&report::Showing::default()).text(Colour::Never)
        };
        Self::failing(outcome.failures)
            .with("details", json(all))
            .with("summary", report.text(Colour::Never))
            .with("text", text)
            .with("markdown", markdown)
            .with("html", html)
            .with("texts", all.candidates.iter().map(of_pin).collect::<Vec<_>>())
    }
}

impl From<report::Status> for Plain {
    fn from(status: report::Status) -> Self {
        let projects: Vec<_> = status.pins.iter().map(|pin| OsString::from(&pin.project)).collect();
        Self::detailing(&status).with("projects", projects)
    }
}

impl From<report::Approved> for Plain {
    fn from(approved: report::Approved) -> Self {
        Self::default()
            .with("pin", approved.pin)
            .with("dir", OsString::from(approved.dir))
            .with("entry", approved.entry.map(OsString::from))
            .with("digest", approved.digest)
            .with("summary", approved.taken.unwrap_or_default().inventory())
    }
}

impl From<report::Synced> for Plain {
    fn from(synced: report::Synced) -> Self {
        Self::default().with("pin", synced.pin).with("mended", synced.mended)
    }
}

impl From<KeyPair> for Plain {
    fn from(pair: KeyPair) -> Self {
        Self::default()
            .with("handle", pair.key.public_key().handle().to_string())
            .with("private_file", OsString::from(pair.private_file))
            .with("public_file", OsString::from(pair.public_file))
    }
}

impl From<report::Published> for Plain {
    fn from(published: report::Published) -> Self {
        Self::detailing(&published).with("file", OsString::from(published.file))
    }
}

impl From<report::Exported> for Plain {
    fn from(exported: report::Exported) -> Self {
        Self::default()
            .with("index", OsString::from(exported.index))
            .with("release", exported.release.map(Self::from))
            .with("objects", exported.objects)
            .with("new_objects", exported.new_objects)
            .with("pruned", exported.pruned)
    }
}

impl From<trust::Release> for Plain {
    fn from(release: trust::Release) -> Self {
        let expires = release.expires().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self::default()
            .with("name", release.name().to_owned())
            .with("serial", release.serial())
            .with("expires", expires.as_secs())
    }
}

pub(crate) fn json(report: &impl Serialize) -> String {
    serde_json::to_string(report).expect("a report has only text for keys")
}
