//! Following the references between the files of one description.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use npamp_cc_doc::Role;

/// Finds every file that references reach, without I/O.
///
/// A *place* is the caller's name for a file, such as a relative path or a URL. One file must have
/// one place. The caller resolves paths and URLs, and decides what is safe to read.
///
/// 1. [`start`](Self::start) every root document.
/// 2. Take each [`poll_reference`](Self::poll_reference), and [`resolve`](Self::resolve) it.
///    [`provide`](Self::provide) each place that an answer names, unless it was given already.
///    Answers may come in any order, and their order does not change the result.
/// 3. The crawl is over when a poll gives `None` while no answer and no place is owed. Some
///    references are asked only once nothing is owed, so answer `None` for a file that is missing.
/// 4. Call [`finish`](Self::finish) or [`bundle`](Self::bundle).
pub trait Crawl: Send {
    /// Gives a root document, which also provides its place.
    fn start(&mut self, role: &Role, place: &str, octets: Bytes);

    /// The next reference to another file. Each distinct one is asked once.
    fn poll_reference(&mut self) -> Option<Reference>;

    /// Says which place a reference leads to, or that the caller does not follow it.
    fn resolve(&mut self, reference: &Reference, place: Option<&str>);

    /// Gives a place's octets, before or after a reference is resolved to it. The first call counts.
    fn provide(&mut self, place: &str, octets: Bytes);

    /// Says at which URL a place was served, for what a format resolves from there. The first
    /// call counts. The URL's query and credentials never reach a bundle.
    fn served_at(&mut self, _place: &str, _url: &str) {}

    /// What the crawl found. Whatever is still owed makes a file [`Unreadable`].
    fn finish(self: Box<Self>) -> Findings;

    /// The root at the place `root` as one JSON document, with its references resolved into it.
    fn bundle(self: Box<Self>, root: &str) -> Result<Bundled, String>;
}

/// A reference from one file to another.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub struct Reference {
    /// The place of the file that refers.
    pub from: String,
    /// The URI reference, relative to that file: not decoded, without its fragment, and never empty.
    ///
    /// It is as written, unless the file gives itself another base, as by a schema's `$id`.
    pub target: String,
    /// Whether a reader needs what it names.
    pub kind: ReferenceKind,
}

/// Whether a reader needs what a [`Reference`] names.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum ReferenceKind {
    /// The format says that it is read. The description is not covered without it.
    Required,
    /// It stands in an example or a default, where the format says that it is data. Bundlers read
    /// it all the same, so it is followed if it names a file that is there.
    InData,
    /// Where a reader that ignores `$id` and `$self` looks. It is followed if that file is there.
    Alternative,
}

impl Reference {
    /// A required reference in the file at `from`.
    pub fn new(from: impl Into<String>, target: impl Into<String>) -> Self {
        Self { from: from.into(), target: target.into(), kind: ReferenceKind::Required }
    }

    /// The same reference, of another kind.
    pub fn of_kind(self, kind: ReferenceKind) -> Self {
        Self { kind, ..self }
    }
}

/// What a [`Crawl`] found.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Findings {
    /// What would trip a reader, such as a fragment that points nowhere. Each names its place.
    pub warnings: Vec<String>,
    /// The files whose references are not known. Unless this is empty, files may have been missed.
    pub unreadable: Vec<Unreadable>,
    /// What each readable root describes.
    pub outlines: BTreeMap<Role, Outline>,
}

/// A file whose references could not be read.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Unreadable {
    /// The file's place.
    pub place: String,
    /// Why, as a clause such as "it is not UTF-8 text".
    pub reason: String,
}

impl Unreadable {
    /// The file at `place` could not be read.
    pub fn new(place: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { place: place.into(), reason: reason.into() }
    }
}

/// What a root describes, with the files that it reaches.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Outline {
    /// The version of the format that it declares, if it declares one.
    pub version: Option<String>,
    /// The ids of its operations.
    pub operation_ids: BTreeSet<String>,
    /// Whether it may have more, behind a reference that led nowhere or was not followed.
    pub partial: bool,
    /// Whether where its operations are depends on the URL at which it was served.
    pub is_relative: bool,
}

/// One document made of several. It is a view, which no proof covers.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Bundled {
    /// The document.
    pub json: Vec<u8>,
    /// The references that still leave it, because what they name was not provided or has no
    /// place in it. A relative one starts from the root's place.
    pub external: Vec<String>,
}

impl Bundled {
    /// A document, and the references that still leave it.
    pub fn new(json: Vec<u8>, external: Vec<String>) -> Self {
        Self { json, external }
    }
}
