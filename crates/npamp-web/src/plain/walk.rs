//! Fetching all that a plain document refers to, side by side.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use npamp_cc_doc::{Crawl, DocumentSet, Incomplete, Role, Tree};
use npamp_trust::{ListedFile, Listing, ListingError};
use url::Url;

use super::paths;
use crate::address::{Reach, is_structured, last_name, shown};
use crate::fetched::Fetched;
use crate::http::{Ask, Http};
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

    async fn get_at(&self, place: Url) -> Result<Arrival, Error> {
        Ok(Arrival { fetched: self.get(&place).await?, place })
    }
}

struct Arrival {
    place: Url,
    fetched: Fetched,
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
            links: BTreeMap::new(),
            queue: VecDeque::new(),
            main: place,
        }
    }

    /// Each source by its id. It requests nothing unless all of them may be requested.
    pub(super) async fn fetch_sources(
        &mut self,
        references: BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, Fetched>, Error> {
        let mut places = BTreeMap::new();
        for (id, reference) in references {
            let place = self.ask(resolve(&self.main, &reference)?)?;
            self.roots.insert(Role::Source(id.clone()), place.clone());
            places.insert(id, place);
        }
        self.drain(|_, _| Ok(())).await?;
        Ok(places.into_iter().map(|(id, place)| (id, self.files[&place].clone())).collect())
    }

    /// The tree, if any reference names another file.
    pub(super) async fn follow(mut self, mut crawl: Box<dyn Crawl>) -> Result<Option<Tree>, Error> {
        for (role, place) in &self.roots {
            crawl.start(role, place.as_str(), self.files[place].body.clone());
        }
        let mut has_references = self.answer(&mut *crawl)?;
        self.drain(|walk, place| {
            crawl.provide(place.as_str(), walk.files[place].body.clone());
            has_references |= walk.answer(&mut *crawl)?;
            Ok(())
        })
        .await?;
        if let Some(unread) = crawl.finish().unreadable.first() {
            let place =
                Url::parse(&unread.place).map_or_else(|_| shown(&self.main), |place| shown(&place));
            tracing::warn!(
                "the references of {place} were not followed, since {}",
                npamp_wire::Printable(&unread.reason)
            );
        }
        if !has_references {
            return Ok(None);
        }
        self.tree().map(Some).map_err(|cause| Error::Listing { url: shown(&self.main), cause })
    }

    /// Resolves each waiting reference, and tells whether there was any.
    fn answer(&mut self, crawl: &mut dyn Crawl) -> Result<bool, Error> {
        let mut has_references = false;
        while let Some(reference) = crawl.poll_reference() {
            has_references = true;
            let from = Url::parse(&reference.from).unwrap_or_else(|_| self.main.clone());
            let base = self.files.get(&from).map_or(&from, |fetched| &fetched.url);
            let place = self.ask(resolve(base, &reference.target)?)?;
            crawl.resolve(&reference, Some(place.as_str()));
            self.links.entry(from).or_default().insert(reference.target, place);
        }
        Ok(has_references)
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
            let Arrival { place, fetched } = arrival?;
            if is_catch_all(&last_name(&place), &fetched) {
                return Err(Error::Page { url: shown(&place) });
            }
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
