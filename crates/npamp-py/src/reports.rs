//! The sdk's reports as plain values. Each struct becomes a dict, which `reports.py` gives a type.
//!
//! A path is an `OsString`, since making a `pathlib` path would run Python code.

use std::ffi::OsString;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use npamp_sdk::diff::{self, Colour};
use npamp_sdk::keys::KeyPair;
use npamp_sdk::{report, trust};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde::Serialize;

/// What a worker makes without the interpreter.
pub(crate) trait Report: Send {
    fn into_python(self: Box<Self>, py: Python<'_>) -> PyResult<Py<PyAny>>;
}

impl<T: for<'py> IntoPyObject<'py> + Send> Report for T {
    fn into_python(self: Box<Self>, py: Python<'_>) -> PyResult<Py<PyAny>> {
        (*self).into_py_any(py)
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

#[derive(IntoPyObject)]
pub(crate) struct Document {
    octets: Bytes,
    sha256: String,
    summary: String,
    /// As `--json` has it.
    details: String,
}

#[derive(IntoPyObject)]
pub(crate) struct View {
    document: Document,
    octets: Vec<u8>,
    external: Vec<String>,
}

#[derive(IntoPyObject)]
pub(crate) struct Folder {
    documents: Vec<Stored>,
    references: Option<References>,
}

#[derive(IntoPyObject)]
struct Stored {
    document: Document,
    file: OsString,
    entry: OsString,
}

#[derive(IntoPyObject)]
struct References {
    checked: bool,
    files: usize,
}

#[derive(IntoPyObject)]
pub(crate) struct Pin {
    main: Bytes,
    sources: Vec<(String, Bytes)>,
    mapping: String,
    digest: String,
    dir: OsString,
    entry: OsString,
    pinned: Pinned,
}

/// A pin's checked octets, from which its view is made without reading any file again.
#[pyclass(frozen, module = "npamp_sdk._native")]
pub(crate) struct Pinned(pub(crate) npamp_sdk::Pinned);

#[derive(IntoPyObject)]
pub(crate) struct Changes {
    /// As `--json` has it.
    details: String,
    text: String,
    markdown: String,
}

#[derive(IntoPyObject)]
pub(crate) struct Approved {
    pin: String,
    dir: OsString,
    entry: Option<OsString>,
    digest: Option<String>,
}

#[derive(IntoPyObject)]
pub(crate) struct Synced {
    pin: String,
    mended: Vec<String>,
}

#[derive(IntoPyObject)]
pub(crate) struct Keys {
    handle: String,
    private_file: OsString,
    public_file: OsString,
}

#[derive(IntoPyObject)]
pub(crate) struct Published {
    file: OsString,
    release: Release,
    valid_until: u64,
    trust: Vec<String>,
    add_command: String,
    documents: Vec<(String, String)>,
    tree_files: usize,
}

#[derive(IntoPyObject)]
pub(crate) struct Exported {
    index: OsString,
    release: Option<Release>,
    objects: usize,
    new_objects: usize,
    pruned: usize,
}

#[derive(IntoPyObject)]
struct Release {
    name: String,
    serial: u64,
    /// In Unix time.
    expires: u64,
}

impl From<report::Document> for Document {
    fn from(document: report::Document) -> Self {
        Self {
            octets: document.verified.octets().clone(),
            sha256: document.verified.set().sha256().hex(),
            summary: document.to_string(),
            details: json(&document),
        }
    }
}

impl From<report::Fetched> for Document {
    fn from(fetched: report::Fetched) -> Self {
        fetched.document.into()
    }
}

impl From<report::View> for View {
    fn from(view: report::View) -> Self {
        Self { document: view.document.into(), octets: view.json, external: view.external }
    }
}

impl Folder {
    fn new(documents: Vec<report::Stored>, references: Option<report::References>) -> Self {
        let stored = |stored: report::Stored| Stored {
            document: stored.document.into(),
            file: stored.file.into(),
            entry: stored.entry.into(),
        };
        Self {
            documents: documents.into_iter().map(stored).collect(),
            references: references
                .map(|found| References { checked: found.checked, files: found.files }),
        }
    }
}

impl From<report::Mirrored> for Folder {
    fn from(mirrored: report::Mirrored) -> Self {
        Self::new(mirrored.documents, mirrored.references)
    }
}

impl From<report::Checked> for Folder {
    fn from(checked: report::Checked) -> Self {
        Self::new(checked.documents, checked.references)
    }
}

impl From<npamp_sdk::Pinned> for Pin {
    fn from(pinned: npamp_sdk::Pinned) -> Self {
        Self {
            main: pinned.main().clone(),
            sources: pinned.sources().map(|(id, octets)| (id.into(), octets.clone())).collect(),
            mapping: pinned.mapping().into(),
            digest: pinned.digest().into(),
            dir: pinned.dir().into(),
            entry: pinned.entry().into(),
            pinned: Pinned(pinned),
        }
    }
}

impl From<report::Changes> for Changes {
    fn from(report: report::Changes) -> Self {
        Self {
            details: json(&report),
            text: diff::to_text(&report.changes, Colour::Never),
            markdown: diff::to_markdown(&report.changes),
        }
    }
}

impl From<report::Approved> for Approved {
    fn from(approved: report::Approved) -> Self {
        Self {
            pin: approved.pin,
            dir: approved.dir.into(),
            entry: approved.entry.map(Into::into),
            digest: approved.digest,
        }
    }
}

impl From<report::Synced> for Synced {
    fn from(synced: report::Synced) -> Self {
        Self { pin: synced.pin, mended: synced.mended }
    }
}

impl From<KeyPair> for Keys {
    fn from(pair: KeyPair) -> Self {
        Self {
            handle: pair.key.public_key().handle().to_string(),
            private_file: pair.private_file.into(),
            public_file: pair.public_file.into(),
        }
    }
}

impl From<report::Published> for Published {
    fn from(published: report::Published) -> Self {
        let document = |subject: report::Subject| (subject.file, subject.digest.hex());
        Self {
            add_command: published.add_command(),
            valid_until: unix_time(published.valid_until),
            trust: published.trust.iter().map(ToString::to_string).collect(),
            file: published.file.into(),
            release: published.release.into(),
            documents: published.subjects.into_iter().map(document).collect(),
            tree_files: published.tree_files,
        }
    }
}

impl From<report::Exported> for Exported {
    fn from(exported: report::Exported) -> Self {
        Self {
            index: exported.index.into(),
            release: exported.release.map(Release::from),
            objects: exported.objects,
            new_objects: exported.new_objects,
            pruned: exported.pruned,
        }
    }
}

impl From<trust::Release> for Release {
    fn from(release: trust::Release) -> Self {
        Self {
            name: release.name().into(),
            serial: release.serial(),
            expires: unix_time(release.expires()),
        }
    }
}

pub(crate) fn json(report: &impl Serialize) -> String {
    serde_json::to_string(report).expect("a report has only text for keys")
}

fn unix_time(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
