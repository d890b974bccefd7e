//! Fetching all that a plain document refers to, side by side.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use npamp_cc_doc::{DocumentSet, Incomplete, Role, Tree};
use npamp_http::shown;
use npamp_model::{Crawl, ListedFile, Listing, ListingError, Reference, ReferenceKind};
use url::Url;

use super::paths;
use crate::address::{Reach, is_structured, last_name};
use crate::http::{Ask, Fetched, Http};
use crate::{Config, Error};

/// Fetches what a document names, from the origins that it may name.
pub(super) struct Fetcher {
    pub(super) http: Arc<Http>,
    pub(super) config: Arc<Config>,
    pub(super) reach: Reach,
}

/// A file's place is the URL by which it was first asked for; the main document's, where it was found.
pub(super) struct Walk<'a> {
    fetcher: &'a Fetcher,
    /// The URL that the user gave, which is one more name of the main document.
    given: Url,
    main: Url,
    roots: BTreeMap<Role, Url>,
    files: BTreeMap<Url, Fetched>,
    /// The places that the host has no file at, each with its answer.
    absent: BTreeMap<Url, Error>,
    /// The references that wait for each place.
    waiting: BTreeMap<Url, Vec<Reference>>,
    /// For each file, the place that each of its references led to.
    links: BTreeMap<Url, BTreeMap<String, Url>>,
    asked: BTreeSet<Url>,
    queue: VecDeque<Url>,
    size: u64,
}

impl Fetcher {
    pub(super) async fn get(&self, url: &Url) -> Result<Fetched, Error> {
        self.http
            .get(url, Ask { reach: &self.reach, limit: self.config.max_size, is_mutable: true })
            .await
    }

    async fn get_at(&self, place: Url) -> Arrival {
        let outcome = match self.get(&place).await {
            Ok(page) if is_catch_all(&last_name(&place), &page) => {
                Err(Error::Page { url: shown(&place) })
            }
            outcome => outcome,
        };
        Arrival { place, outcome }
    }
}

struct Arrival {
    place: Url,
    outcome: Result<Fetched, Error>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(fetcher: &'a Fetcher, given: &Url, main: Fetched) -> Self {
        let place = main.url.clone();
        Self {
            fetcher,
            given: given.clone(),
            size: main.body.len() as u64,
            roots: BTreeMap::from([(Role::Main, place.clone())]),
            files: BTreeMap::from([(place.clone(), main)]),
            asked: BTreeSet::from([place.clone()]),
            absent: BTreeMap::new(),
            waiting: BTreeMap::new(),
            links: BTreeMap::new(),
            queue: VecDeque::new(),
            main: place,
        }
    }

    /// Each source that the host has, by its id. It requests nothing unless all of them may be requested.
    pub(super) async fn fetch_sources(
        &mut self,
        references: BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, Fetched>, Error> {
        let mut places = BTreeMap::new();
        for (id, reference) in references {
            match resolve(&self.main, &reference).and_then(|url| self.ask(url)) {
                Ok(place) => drop(places.insert(id, place)),
                Err(error) => self.tolerate(error, ReferenceKind::Required)?,
            }
        }
        self.drain(|_, _| Ok(())).await?;
        let mut sources = BTreeMap::new();
        for (id, place) in places {
            if let Some(error) = self.absent.get(&place) {
                self.tolerate(error.clone(), ReferenceKind::Required)?;
                continue;
            }
            sources.insert(id.clone(), self.files[&place].clone());
            self.roots.insert(Role::Source(id), place);
        }
        Ok(sources)
    }

    /// The tree, if any reference names another file or if the main document `keeps_its_name`.
    pub(super) async fn follow(
        mut self,
        mut crawl: Box<dyn Crawl>,
        keeps_its_name: bool,
    ) -> Result<Option<Tree>, Error> {
        for (role, place) in &self.roots {
            crawl.start(role, place.as_str(), self.files[place].body.clone());
        }
        self.answer(&mut *crawl)?;
        self.drain(|walk, place| {
            for reference in walk.waiting.remove(place).unwrap_or_default() {
                walk.settle(&mut *crawl, reference, place)?;
            }
            walk.answer(&mut *crawl)
        })
        .await?;
        if self.links.is_empty() && !keeps_its_name {
            return Ok(None);
        }
        self.tree().map(Some).map_err(|cause| Error::Listing { url: shown(&self.main), cause })
    }

    /// Asks for the file of each new reference.
    fn answer(&mut self, crawl: &mut dyn Crawl) -> Result<(), Error> {
        while let Some(reference) = crawl.poll_reference() {
            let from = self.place_of(&reference);
            let base = self.files.get(&from).map_or(&from, |fetched| &fetched.base);
            match resolve(base, &reference.target).and_then(|url| self.ask(url)) {
                Ok(place) => self.settle(crawl, reference, &place)?,
                Err(error) => {
                    self.tolerate(error, reference.kind)?;
                    crawl.resolve(&reference, None);
                }
            }
        }
        Ok(())
    }

    /// Resolves a reference to `place`, or has it wait for the host's answer.
    fn settle(
        &mut self,
        crawl: &mut dyn Crawl,
        reference: Reference,
        place: &Url,
    ) -> Result<(), Error> {
        if let Some(error) = self.absent.get(place) {
            self.tolerate(error.clone(), reference.kind)?;
            crawl.resolve(&reference, None);
        } else if let Some(fetched) = self.files.get(place) {
            crawl.provide(place.as_str(), fetched.body.clone());
            crawl.resolve(&reference, Some(place.as_str()));
            let from = self.place_of(&reference);
            self.links.entry(from).or_default().insert(reference.target, place.clone());
        } else {
            self.waiting.entry(place.clone()).or_default().push(reference);
        }
        Ok(())
    }

    /// Passes over a file that certainly cannot be had. The caller then finds the tree lacking it.
    ///
    /// Any other failure may pass, and a good copy must not lose a file to it.
    fn tolerate(&self, error: Error, kind: ReferenceKind) -> Result<(), Error> {
        let is_optional = kind != ReferenceKind::Required;
        match error {
            Error::Reference { .. } | Error::Status { status: 404 | 410, .. } => Ok(()),
            Error::ForeignOrigin { .. }
                if is_optional || self.fetcher.config.skips_other_origins =>
            {
                Ok(())
            }
            Error::Status { .. } | Error::Page { .. } if is_optional => Ok(()),
            error => Err(error),
        }
    }

    fn place_of(&self, reference: &Reference) -> Url {
        Url::parse(&reference.from).unwrap_or_else(|_| self.main.clone())
    }

    fn ask(&mut self, url: Url) -> Result<Url, Error> {
        if url == self.given {
            return Ok(self.main.clone());
        }
        self.fetcher.reach.check(&url)?;
        if self.asked.insert(url.clone()) {
            self.queue.push_back(url.clone());
        }
        if self.asked.len() > Listing::MAX_FILES {
            return Err(Error::Listing {
                url: shown(&self.main),
                cause: ListingError::TooManyFiles,
            });
        }
        Ok(url)
    }

    /// Fetches what is queued, and whatever `arrived` queues in turn.
    async fn drain(
        &mut self,
        mut arrived: impl FnMut(&mut Self, &Url) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut running = FuturesUnordered::new();
        loop {
            while let Some(place) = self.queue.pop_front_if(|_| running.len() < AT_ONCE) {
                running.push(self.fetcher.get_at(place));
            }
            let Some(arrival) = running.next().await else { return Ok(()) };
            let Arrival { place, outcome } = arrival;
            let fetched = match outcome {
                Err(error) if is_absence(&error) => {
                    self.absent.insert(place.clone(), error);
                    arrived(self, &place)?;
                    continue;
                }
                outcome => outcome?,
            };
            self.size += fetched.body.len() as u64;
            let limit = self.fetcher.config.bundle_size;
            if self.size > limit {
                return Err(npamp_cc_doc::Error::from(Incomplete::BundleSize(limit)).into());
            }
            self.files.insert(place.clone(), fetched);
            arrived(self, &place)?;
        }
    }

    fn tree(&self) -> Result<Tree, ListingError> {
        let paths = paths::of(self.files.keys());
        let mut listed = Vec::new();
        let mut files = Vec::new();
        for (place, fetched) in &self.files {
            let file = DocumentSet::file(fetched.body.clone());
            let mut entry = ListedFile::new(
                paths[place].clone(),
                fetched.body.len() as u64,
                file.sha256().hex(),
            );
            for (target, to) in self.links.get(place).into_iter().flatten() {
                entry.links.insert(target.clone(), paths[to].clone());
            }
            listed.push(entry);
            files.push(file);
        }
        let roots = self.roots.iter().map(|(role, place)| (role.clone(), paths[place].clone()));
        let mut tree = Tree::new(Listing::new(roots.collect(), listed)?.to_json()?.into());
        files.iter().for_each(|file| tree.insert(file));
        Ok(tree)
    }
}

/// Hosts say in many ways that they have no such file.
fn is_absence(error: &Error) -> bool {
    match error {
        Error::Status { status, .. } => matches!(status, 400..=406 | 410),
        Error::Page { .. } | Error::ForeignOrigin { .. } => true,
        _ => false,
    }
}

/// Whether a page stands in for the file `name`, which has no digest to tell by.
fn is_catch_all(name: &str, fetched: &Fetched) -> bool {
    if is_structured(name) {
        return fetched.is_markup();
    }
    let name = name.to_ascii_lowercase();
    let is_named_as_html = name.ends_with(".html") || name.ends_with(".htm");
    fetched.is_html() && !is_named_as_html
}

pub(super) fn resolve(base: &Url, reference: &str) -> Result<Url, Error> {
    match base.join(reference) {
        Ok(mut url) if matches!(url.scheme(), "https" | "http") => {
            url.set_fragment(None);
            Ok(url)
        }
        _ => Err(Error::Reference {
            from: shown(base),
            reference: reference.chars().take(200).collect(),
        }),
    }
}

/// Each may be as large as one document may.
const AT_ONCE: usize = 8;
