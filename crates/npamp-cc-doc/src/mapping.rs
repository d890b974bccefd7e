use std::collections::BTreeMap;

use npamp_bridge::ProtocolId;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Classes, Crawl, DocumentSet, Findings, Operation, Role};

/// What one document format adds to CC-DOC. Only the first two methods are required.
///
/// A format has one main document, which may name others, its *sources*, each carried as a set of
/// its own. Carriage never reads a document; only loading and publishing call the methods that do.
pub trait Mapping: Send + Sync + 'static {
    /// The mapping's name, which is also the first segment of a locator's path.
    fn name(&self) -> &'static str;

    /// The main document's file name, which is also its `doc_id`.
    fn file_name(&self) -> &'static str;

    /// The names that the main document may have in a folder, in order of preference.
    fn file_names(&self) -> Vec<&'static str> {
        vec![self.file_name()]
    }

    /// Whether it takes any file or whole folder, which then always has a tree to keep its names.
    ///
    /// Such a mapping needs a [`crawl`](Self::crawl). It gets the documents that no other recognises.
    fn carries_any_file(&self) -> bool {
        false
    }

    /// Whether a document of unknown name shows that it is of this format.
    fn recognises(&self, _document: &[u8]) -> bool {
        false
    }

    /// Refuses what a host gave in place of a main document, such as an error's text, with the reason.
    fn check_format(&self, document: &[u8]) -> Result<(), String> {
        self.review(document, &[]).map(drop)
    }

    /// Where a site keeps its main document (RFC 8615), as a path without the first `/`.
    fn well_known_path(&self) -> Option<&'static str> {
        None
    }

    /// The standards-assigned `protocol_id`, if there is one. Otherwise peers agree on one.
    fn assigned_protocol_id(&self) -> Option<ProtocolId> {
        None
    }

    /// The envelope's `method` for an operation, or `None` if the format lacks it.
    fn method(&self, operation: Operation) -> Option<String> {
        operation.conventional_method(self.name())
    }

    /// Other names under which a peer may ask for an operation. They are never sent.
    fn method_aliases(&self, _operation: Operation) -> &'static [&'static str] {
        &[]
    }

    /// What a pull asks for, if its body of at most 1 KiB is in a form of the format's own.
    fn selector(&self, _operation: Operation, _body: &[u8]) -> Option<crate::Selector> {
        None
    }

    /// The sources that a main document names, or why it does not have this format's shape.
    ///
    /// A list longer than [`Bundle::MAX_SOURCES`](crate::Bundle::MAX_SOURCES) may be cut short.
    fn sources(&self, _document: &[u8]) -> Result<Vec<Source>, String> {
        Ok(Vec::new())
    }

    /// Whether a lenient reader could find sources in a document that [`sources`](Self::sources) refuses.
    fn may_name_sources(&self, _document: &[u8]) -> bool {
        true
    }

    /// By id, the URL or relative reference at which a main document says that each source is.
    fn source_references(&self, _document: &[u8]) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// A view of a main document that says that its sources are at `references`, by id.
    fn with_source_references(
        &self,
        _document: &[u8],
        _references: &BTreeMap<String, String>,
    ) -> Result<Vec<u8>, String> {
        Err(format!("the sources of {} cannot be moved", self.name()))
    }

    /// The ids of the sources that only peers on a server's allow list may have.
    fn restricted_sources(&self) -> &'static [&'static str] {
        &[]
    }

    /// Looks over documents before they are published. An error stops that; the rest are warnings.
    ///
    /// By default, a main document whose file name ends in `.json` must be JSON.
    fn review(
        &self,
        document: &[u8],
        _sources: &[(&str, &DocumentSet)],
    ) -> Result<Vec<String>, String> {
        if self.file_name().ends_with(".json") {
            parse_json::<IgnoredAny>(document)?;
        }
        Ok(Vec::new())
    }

    /// A new crawl, if this format's documents can refer to further files.
    fn crawl(&self) -> Option<Box<dyn Crawl>> {
        None
    }

    /// Takes the place of [`review`](Self::review) when the documents were crawled.
    ///
    /// It does not repeat the warnings of `findings`, which the caller reports too.
    fn review_tree(
        &self,
        document: &[u8],
        sources: &[(&str, &DocumentSet)],
        _findings: &Findings,
    ) -> Result<Vec<String>, String> {
        self.review(document, sources)
    }

    /// What a change means at each place of its documents. With none, a change is `other`.
    fn classes(&self) -> Option<Classes> {
        None
    }
}

impl dyn Mapping {
    /// The `doc_id` of the document in `role`.
    pub fn doc_id(&self, role: &Role) -> String {
        match role {
            Role::Main => self.file_name().to_owned(),
            Role::Source(id) => format!("{}{id}", crate::role::SOURCE_PREFIX),
        }
    }
}

/// A document that a main document names.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// Its id, unique in the main document.
    pub id: String,
    /// Where in a publisher's folder to look for it, in order.
    pub locations: Vec<Location>,
    /// Whether its absence needs no warning.
    pub optional: bool,
}

impl Source {
    /// A source that is expected in one of `locations`.
    pub fn new(id: impl Into<String>, locations: Vec<Location>) -> Self {
        Self { id: id.into(), locations, optional: false }
    }
}

/// A place in the main document's folder.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Location {
    /// A relative path with `/` separators. One that leaves the folder matches nothing.
    Path(String),
    /// As [`Path`](Self::Path), but only if no earlier location has a file.
    Fallback(String),
    /// As [`Path`](Self::Path), for a name that another source of the document may want too.
    Guess {
        /// The file's name.
        name: String,
        /// What the document refers to. Sources with different references never share the file.
        reference: String,
    },
}

/// Parses a JSON document past any BOM. The octets that are signed and carried keep it.
pub fn parse_json<T: DeserializeOwned>(document: &[u8]) -> Result<T, String> {
    let text =
        str::from_utf8(document).map_err(|error| format!("it is not UTF-8 text: {error}"))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        match error.is_data() {
            true => format!("it has another shape: {error}"),
            false => format!("it is not valid JSON: {error}"),
        }
    })
}
