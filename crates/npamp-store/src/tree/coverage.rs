//! Whether a bundle holds everything that a loader would read from its documents.

use std::collections::BTreeSet;

use npamp_cc_doc::{Bundle, Findings, Mapping, Reference, ReferenceKind, Role};
use npamp_trust::{ListedFile, Listing, Refusal};

use super::reference::{destination, reference_paths};
use crate::listing_of;

/// What a loader would read beyond a bundle. No text here is printable yet.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// Each source or referenced file that the bundle lacks, and each file whose references are unknown.
    pub gaps: Vec<String>,
    /// The references inside examples and defaults that name nothing of the bundle.
    pub data: Vec<String>,
    /// Whether a loader would look elsewhere for a file that the bundle has, as at its URL.
    pub leads_out: bool,
    /// What following the references found.
    pub findings: Findings,
}

/// Remarks on references: one for each place that they lead to, and only the first few in full.
#[derive(Default)]
pub(super) struct Remarks {
    places: BTreeSet<String>,
    named: Vec<String>,
}

impl Coverage {
    /// Follows every reference of `bundle` through its own tree. It reads no file.
    pub fn of(mapping: &dyn Mapping, bundle: &Bundle) -> Result<Self, Refusal> {
        let mut coverage = Self::of_references(mapping, bundle)?;
        coverage.gaps.splice(..0, absent_sources(mapping, bundle));
        Ok(coverage)
    }

    pub(super) fn of_references(mapping: &dyn Mapping, bundle: &Bundle) -> Result<Self, Refusal> {
        let Some(mut crawl) = mapping.crawl() else { return Ok(Self::default()) };
        let listing = listing_of(bundle)?;
        for (role, set) in bundle.sets() {
            crawl.start(&role, &place_of(mapping, listing.as_ref(), &role), set.octets().clone());
        }
        let mut gaps = Remarks::default();
        let mut data = Remarks::default();
        let mut leads_out = false;
        while let Some(reference) = crawl.poll_reference() {
            let Reference { from, target, kind, .. } = &reference;
            let file = listing.as_ref().and_then(|listing| target_of(listing, from, target));
            let found = file.and_then(|file| bundle.tree.as_ref()?.get(&file.sha256));
            let paths = reference_paths(from, target);
            if let (Some(file), Some(found)) = (file, found) {
                leads_out |= !paths.is_ok_and(|paths| paths.contains(&file.path));
                crawl.provide(&file.path, found.octets().clone());
                crawl.resolve(&reference, Some(&file.path));
                continue;
            }
            let why = match paths {
                Err(why) => why.to_string(),
                Ok(_) if listing.is_some() => "the origin has no such file".into(),
                Ok(_) => "the origin has no such file, or no release lists it".into(),
            };
            match kind {
                ReferenceKind::InData => data.add(&reference, || refers(from, target)),
                ReferenceKind::Alternative => {}
                _ => gaps.add(&reference, || not_covered(from, target, &why)),
            }
            crawl.resolve(&reference, None);
        }
        let findings = crawl.finish();
        let mut gaps = gaps.into_vec();
        gaps.extend(unreadable(&findings, str::to_owned));
        Ok(Self { gaps, data: data.into_vec(), leads_out, findings })
    }
}

impl Remarks {
    /// Whether a remark on `reference` would be named in full.
    pub(super) fn has_room_for(&self, reference: &Reference) -> bool {
        let place = destination(&reference.from, &reference.target);
        self.named.len() < MAX_NAMED && !self.places.contains(&place)
    }

    pub(super) fn add(&mut self, reference: &Reference, remark: impl FnOnce() -> String) {
        let is_new = self.places.insert(destination(&reference.from, &reference.target));
        if is_new && self.named.len() < MAX_NAMED {
            self.named.push(remark());
        }
    }

    pub(super) fn into_vec(mut self) -> Vec<String> {
        let more = self.places.len() - self.named.len();
        if more > 0 {
            self.named.push(format!("and so for {more} more references"));
        }
        self.named
    }
}

/// The name under which a crawl knows the document in `role`.
pub fn place_of(mapping: &dyn Mapping, listing: Option<&Listing>, role: &Role) -> String {
    let root = listing.and_then(|listing| listing.root(role));
    root.map_or_else(|| mapping.doc_id(role), |root| root.path.clone())
}

/// The listed file that the reference `target` in the file `from` leads to.
pub fn target_of<'a>(listing: &'a Listing, from: &str, target: &str) -> Option<&'a ListedFile> {
    if let Some(path) = listing.file(from)?.links.get(target) {
        return listing.file(path);
    }
    reference_paths(from, target).ok()?.iter().find_map(|path| listing.file(path))
}

fn absent_sources(mapping: &dyn Mapping, bundle: &Bundle) -> Vec<String> {
    let main = bundle.main.octets();
    let sources = match mapping.sources(main) {
        Ok(sources) => sources,
        Err(reason) if mapping.may_name_sources(main) => {
            return vec![format!("the sources are unknown, since {reason}")];
        }
        Err(_) => return Vec::new(),
    };
    let mut ids = BTreeSet::new();
    let mut gaps = Vec::new();
    for source in sources.iter().filter(|source| !source.optional) {
        let id = cut(&source.id);
        if !ids.insert(&source.id) {
            gaps.push(format!("source {id:?} is named twice, and only the first is carried"));
        } else if !bundle.sources.contains_key(&source.id) {
            gaps.push(format!("source {id:?} is named by the document, but was not delivered"));
        }
    }
    gaps
}

/// Such a file may refer to others, for a reader that is less strict than ours.
pub(super) fn unreadable(findings: &Findings, show: impl Fn(&str) -> String) -> Vec<String> {
    let files = findings.unreadable.iter().take(MAX_NAMED);
    files
        .map(|file| {
            let place = show(&file.place);
            format!("the references of {place} cannot be followed, since {}", file.reason)
        })
        .collect()
}

pub(super) fn not_covered(from: &str, target: &str, why: &str) -> String {
    format!("{}, which is not covered: {why}", refers(from, target))
}

/// A URL's query may be a token.
fn refers(from: &str, target: &str) -> String {
    let (target, _query) = target.split_once('?').unwrap_or((target, ""));
    format!("{from} refers to {:?}", cut(target))
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_QUOTED_LEN)]
}

pub(super) const NO_LISTING: &str = "only a release's listing can vouch for a referenced file";
const MAX_NAMED: usize = 20;
const MAX_QUOTED_LEN: usize = 200;
