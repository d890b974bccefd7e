//! Whether a snapshot holds everything that a loader would read from its documents.
//!
//! A format's crawl asks where each reference leads. Whoever has the files answers with a [`Lead`]:
//! a snapshot from its tree, and a folder's reader from the disk. This turns the answers into remarks.

use std::collections::BTreeSet;
use std::convert::Infallible;

use bytes::Bytes;
use npamp_cc_doc::Bundle;

use crate::{
    Crawl, Findings, Format, Reference, ReferenceKind, Snapshot, destination, reference_paths,
};

/// What a loader would read beyond some documents. No text here is printable yet.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// Each source or referenced file that is lacking, and each file whose references are unknown.
    pub gaps: Vec<String>,
    /// The references that reach a file. They are gaps too, unless a listing vouches for the files.
    pub followed: Vec<String>,
    /// The references inside examples and defaults that name no file.
    pub data: Vec<String>,
    /// Whether a loader would look elsewhere for a file that the snapshot has, as at its URL.
    pub leads_out: bool,
    /// What following the references found.
    pub findings: Findings,
}

/// Where a reference leads.
pub enum Lead {
    /// To the file at this place, with these octets.
    File(String, Bytes),
    /// To something that a loader reads and that is not covered, for this reason.
    Gap(String),
    /// To nothing that a loader needs.
    Nowhere,
}

/// Remarks on references: one for each place that they lead to, and only the first few in full.
#[derive(Default)]
struct Remarks {
    places: BTreeSet<String>,
    named: Vec<String>,
}

impl Coverage {
    /// How many remarks of one kind are given in full.
    pub const MAX_NAMED: usize = 20;

    /// Looks for every source of `snapshot`, and follows every reference through its own tree.
    pub fn of(format: &dyn Format, snapshot: &Snapshot) -> Self {
        let mut coverage = Self::of_references(format, snapshot);
        coverage.gaps.splice(..0, absent_sources(format, snapshot.bundle()));
        coverage
    }

    /// As [`of`](Self::of), for a caller that knows which sources are absent.
    pub fn of_references(format: &dyn Format, snapshot: &Snapshot) -> Self {
        let Some(mut crawl) = format.crawl() else { return Self::default() };
        for (role, path, set) in snapshot.documents() {
            crawl.start(&role, path, set.octets().clone());
        }
        let mut leads_out = false;
        let lead = |Reference { from, target, kind }: &Reference| {
            let paths = reference_paths(from, target);
            Ok::<_, Infallible>(match (snapshot.target_of(from, target), paths) {
                (Some(path), paths) => {
                    leads_out |= !paths.is_ok_and(|paths| paths.iter().any(|it| it == path));
                    Lead::File(path.into(), snapshot.files()[path].octets().clone())
                }
                _ if *kind != ReferenceKind::Required => Lead::Nowhere,
                (None, Err(why)) => Lead::Gap(why.to_string()),
                _ if snapshot.listing().is_some() => Lead::Gap(NO_FILE.into()),
                _ => Lead::Gap(format!("{NO_FILE}, or no release lists it")),
            })
        };
        let Ok(coverage) = Self::follow(crawl, str::to_owned, lead);
        Self { leads_out, ..coverage }
    }

    /// Runs a crawl whose roots are started. `show` says how a remark names a place.
    pub fn follow<E>(
        mut crawl: Box<dyn Crawl>,
        show: impl Fn(&str) -> String,
        mut lead: impl FnMut(&Reference) -> Result<Lead, E>,
    ) -> Result<Self, E> {
        let [mut gaps, mut followed, mut data] = <[Remarks; 3]>::default();
        while let Some(reference) = crawl.poll_reference() {
            let refers = || refers(&show(&reference.from), &reference.target);
            let not_covered = |why: &str| format!("{}, which is not covered: {why}", refers());
            let mut reached = None;
            match lead(&reference)? {
                Lead::File(place, octets) => {
                    followed.add(&reference, || not_covered(NO_LISTING));
                    crawl.provide(&place, octets);
                    reached = Some(place);
                }
                Lead::Gap(why) => gaps.add(&reference, || not_covered(&why)),
                Lead::Nowhere if reference.kind == ReferenceKind::InData => {
                    data.add(&reference, refers)
                }
                Lead::Nowhere => {}
            }
            crawl.resolve(&reference, reached.as_deref());
        }

        let findings = crawl.finish();
        let mut gaps = gaps.into_vec();
        // Such a file may refer to others, for a reader that is less strict than ours.
        gaps.extend(findings.unreadable.iter().take(Self::MAX_NAMED).map(|file| {
            let place = show(&file.place);
            format!("the references of {place} cannot be followed, since {}", file.reason)
        }));
        let (followed, data) = (followed.into_vec(), data.into_vec());
        Ok(Self { gaps, followed, data, leads_out: false, findings })
    }
}

impl Remarks {
    fn add(&mut self, reference: &Reference, remark: impl FnOnce() -> String) {
        let is_new = self.places.insert(destination(&reference.from, &reference.target));
        if is_new && self.named.len() < Coverage::MAX_NAMED {
            self.named.push(remark());
        }
    }

    fn into_vec(mut self) -> Vec<String> {
        let more = self.places.len() - self.named.len();
        if more > 0 {
            self.named.push(format!("and so for {more} more references"));
        }
        self.named
    }
}

fn absent_sources(format: &dyn Format, bundle: &Bundle) -> Vec<String> {
    let main = bundle.main.octets();
    let sources = match format.sources(main) {
        Ok(sources) => sources,
        Err(reason) if format.may_name_sources(main) => {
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

/// A URL's query may be a token.
fn refers(from: &str, target: &str) -> String {
    let (target, _query) = target.split_once('?').unwrap_or((target, ""));
    format!("{from} refers to {:?}", cut(target))
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_QUOTED_LEN)]
}

const NO_FILE: &str = "the origin has no such file";
const NO_LISTING: &str = "only a release's listing can vouch for a referenced file";
const MAX_QUOTED_LEN: usize = 200;
