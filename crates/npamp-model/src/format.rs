//! What a mapping's documents mean, and telling which format a document has.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{DocumentSet, Mapping, Role, parse_json};
use serde::de::IgnoredAny;

use crate::{Classes, Crawl, Findings, Member, Snapshot};

/// What the documents of a [`Mapping`] mean. No method is required.
pub trait Format: Mapping {
    /// The names that the main document may have in a folder, in order of preference.
    fn file_names(&self) -> Vec<&'static str> {
        vec![self.file_name()]
    }

    /// Whether it gets the files that no other format recognises, and any folder that it is asked to take.
    fn carries_any_file(&self) -> bool {
        false
    }

    /// The paths, any of which shows that a whole folder is of this format. The first that is there is its main document.
    fn entry_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether it takes folders whole, with hidden files and modes. It then always has a tree, and needs a [`crawl`](Self::crawl).
    fn takes_folders(&self) -> bool {
        self.carries_any_file() || !self.entry_files().is_empty()
    }

    /// The path of a catalog that names folders of this format, from the folder that holds them.
    fn catalog_file(&self) -> Option<&'static str> {
        None
    }

    /// What such a catalog names.
    fn members(&self, _catalog: &[u8]) -> Vec<Member> {
        Vec::new()
    }

    /// What a host would run or read because of `snapshot`, and no pin of it covers. No text is printable yet.
    fn beyond_pin(&self, _snapshot: &Snapshot) -> Vec<String> {
        Vec::new()
    }

    /// Whether a document of unknown name shows that it is of this format.
    fn recognises(&self, _document: &[u8]) -> bool {
        false
    }

    /// Refuses what a host gave in place of a main document, such as an error's text, with the reason.
    fn check_format(&self, document: &[u8]) -> Result<(), String> {
        review_alone(self, document).map(drop)
    }

    /// Where a site keeps its main document (RFC 8615), as a path without the first `/`.
    fn well_known_path(&self) -> Option<&'static str> {
        None
    }

    /// Whether a lenient reader could find sources in a document that [`Mapping::sources`] refuses.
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

    /// A new crawl, if its documents can refer to further files. [`Mapping::has_trees`] must then hold.
    fn crawl(&self) -> Option<Box<dyn Crawl>> {
        None
    }

    /// Looks over documents before they are published. An error stops that; the rest are warnings,
    /// besides those that the crawl has in `findings`.
    ///
    /// By default, a main document whose file name ends in `.json` must be JSON.
    fn review(
        &self,
        document: &[u8],
        _sources: &[(&str, &DocumentSet)],
        _findings: &Findings,
    ) -> Result<Vec<String>, String> {
        if self.file_name().ends_with(".json") {
            parse_json::<IgnoredAny>(document)?;
        }
        Ok(Vec::new())
    }

    /// What a change means at each place of its documents. With none, a change is `other`.
    fn classes(&self) -> Option<Classes> {
        None
    }
}

/// Reviews a main document without its sources, and follows none of its references.
pub fn review_alone<F: Format + ?Sized>(
    format: &F,
    document: &[u8],
) -> Result<Vec<String>, String> {
    let Some(mut crawl) = format.crawl().filter(|_| !format.takes_folders()) else {
        return format.review(document, &[], &Findings::default());
    };
    crawl.start(&Role::Main, format.name(), document.to_vec().into());
    while let Some(reference) = crawl.poll_reference() {
        crawl.resolve(&reference, None);
    }
    let findings = crawl.finish();
    Ok([format.review(document, &[], &findings)?, findings.warnings].concat())
}

/// The format that knows `content`. Failing that, the one whose main document has this name, then
/// one that carries any file, then one that the extension suggests, and else the first.
pub fn format_of(
    formats: &[Arc<dyn Format>],
    name: &str,
    content: &[u8],
) -> Option<Arc<dyn Format>> {
    if let [only] = formats {
        return Some(only.clone());
    }
    let name = name.to_ascii_lowercase();
    let extension = Path::new(&name).extension();
    let with_main = |fits: &dyn Fn(&str) -> bool| {
        formats.iter().find(|format| format.file_names().into_iter().any(fits))
    };
    let named = with_main(&|main| main.eq_ignore_ascii_case(&name));
    // Content may fit two formats, and then the name decides.
    let by_content = named.into_iter().chain(formats).find(|format| format.recognises(content));
    by_content
        .or(named)
        .or_else(|| formats.iter().find(|format| format.carries_any_file()))
        .or_else(|| with_main(&|main| Path::new(main).extension() == extension))
        .or(formats.first())
        .cloned()
}
