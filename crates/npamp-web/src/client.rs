//! Finding out what a URL holds.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::maybe_done;

use npamp_http::shown;
use npamp_store::export::{Index, IndexError};
use url::Url;

use crate::address::{self, Candidate, Candidates, Reach};
use crate::early::Early;
use crate::exported::{Exported, Found};
use crate::http::{Ask, Fetched, Http, is_absence};
use crate::plain::Plain;
use crate::{Absence, Config, Connections, Error, Site};

/// Fetches over HTTPS, with HTTP/2, gzip, and the proxy that `HTTPS_PROXY` names. Clones share connections.
#[derive(Clone)]
pub struct Client {
    pub(crate) http: Arc<Http>,
    config: Arc<Config>,
}

/// What one place for an index held.
enum Probe {
    Found(Box<Found>),
    Absent(Absence),
}

impl Client {
    /// The system's roots are read at the first request that needs them.
    pub fn new(config: Config) -> Result<Self, Error> {
        let http = Http::new(&config, Connections::default().pool(&config), Arc::default());
        Ok(Self { http: Arc::new(http), config: Arc::new(config) })
    }

    /// One of several that work side by side. This one is for the site at `url`.
    pub fn among(others: &Connections, url: &Url, config: Config) -> Self {
        let http = Http::new(&config, others.pool(&config), others.places(url));
        Self { http: Arc::new(http), config: Arc::new(config) }
    }

    /// Runs `work` once few enough of those [others](Self::among) are at work on its host.
    pub async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        let _turn = self.http.turns.take().await;
        work.await
    }

    /// Refuses a URL that [`open`](Self::open) would never request.
    pub fn check(&self, url: &Url) -> Result<(), Error> {
        let is_in_the_clear = url.scheme() == "http" && !npamp_http::is_loopback(url);
        if is_in_the_clear && self.config.credentials.is_some() {
            return Err(Error::ExposedHeaders { url: shown(url) });
        }
        address::check(url, self.config.has_policy)
    }

    /// The octets received so far, once decoded.
    pub fn transferred(&self) -> u64 {
        self.http.received()
    }

    /// The site at `url`, which names an export's folder or its main document, or else a plain document.
    pub async fn open(&self, url: &Url) -> Result<Site, Error> {
        self.check(url)?;
        self.search(url, None).await
    }

    /// As [`open`](Self::open), for a caller that needs the main document and does not have it.
    ///
    /// It asks for the plain copy together with the index, and uses it only if its digest matches.
    pub async fn open_for_main(&self, url: &Url) -> Result<Site, Error> {
        self.check(url)?;
        self.search(url, Early::start(&self.http, &self.config, url)).await
    }

    /// Where a site's top has nothing, a format that was asked for by name may have a well-known path.
    async fn search(&self, url: &Url, early: Option<Early>) -> Result<Site, Error> {
        let well_known = match &self.config.mappings[..] {
            [only] if url.path() == "/" => only.well_known_path(),
            _ => None,
        };
        match (self.find(url, early).await, well_known) {
            (Err(error), Some(path)) if has_nothing(&error) => {
                self.find(&address::beside(url, path), None).await
            }
            (outcome, _) => outcome,
        }
    }

    async fn find(&self, url: &Url, early: Option<Early>) -> Result<Site, Error> {
        let Candidates { likelier, other } = address::candidates(url);
        let mut second = pin!(maybe_done(async { self.probe(other.as_ref()?).await.ok() }));
        // A plain document is known for one only once both places have no index.
        let may_be_plain =
            !self.config.has_policy && early.as_ref().is_some_and(|early| early.url == *url);
        let mut first = pin!(self.probe(&likelier));
        let first = tokio::select! {
            biased;
            first = &mut first => first,
            () = &mut second, if may_be_plain => first.await,
        };
        let absence = match first {
            Ok(Probe::Found(found)) => return self.exported(url, *found, early),
            Ok(Probe::Absent(absence)) => absence,
            // An API server may answer anything for a path that it does not know.
            Err(error) if !self.config.has_policy && concerns_one_path(&error) => {
                let plain = Plain::fetch(self.http.clone(), self.config.clone(), url, early).await;
                return match plain {
                    Ok(plain) => Ok(plain.into()),
                    Err(_) if likelier.main.is_none() => Err(error),
                    Err(of_document) => Err(of_document),
                };
            }
            Err(error) => return Err(error),
        };
        // A host may answer anything for a path below a file, or beside somebody else's folder.
        second.as_mut().await;
        if let Some(Probe::Found(found)) = second.take_output().flatten() {
            return self.exported(url, *found, early);
        }
        if self.config.has_policy {
            return Err(Error::NoIndex { url: shown(url), index: shown(&likelier.index), absence });
        }
        Ok(Plain::fetch(self.http.clone(), self.config.clone(), url, early).await?.into())
    }

    fn exported(&self, url: &Url, found: Found, early: Option<Early>) -> Result<Site, Error> {
        Ok(Exported::new(self.http.clone(), &self.config, url, found, early)?.into())
    }

    async fn probe(&self, candidate: &Candidate) -> Result<Probe, Error> {
        let unreadable = |cause| Error::Index { url: shown(&candidate.index), cause };
        let ask = Ask { reach: &Reach::Anywhere, limit: Index::MAX_LEN as u64, is_mutable: true };
        let fetched = match self.http.get(&candidate.index, ask).await {
            Err(Error::Status { status, .. }) if self.means_no_index(status) => {
                return Ok(Probe::Absent(Absence::Status(status)));
            }
            Err(Error::TooLarge { .. }) => return Err(unreadable(IndexError::TooLarge)),
            outcome => outcome?,
        };
        if is_catch_all(&fetched) {
            return Ok(Probe::Absent(Absence::CatchAll));
        }
        let index = Index::from_json(&fetched.body).map_err(unreadable)?;
        if candidate.main.as_ref().is_some_and(|name| *name != index.main().path) {
            return Ok(Probe::Absent(Absence::OtherDocument));
        }
        let folder = folder_of(&candidate.index, &fetched.url);
        Ok(Probe::Found(Box::new(Found { index, json: fetched.body, folder })))
    }

    /// An API server that has a plain document may answer anything from 400 to 406 for other paths.
    fn means_no_index(&self, status: u16) -> bool {
        let takes_plain_documents = !self.config.has_policy;
        is_absence(status) || takes_plain_documents && matches!(status, 400..=406)
    }
}

fn has_nothing(error: &Error) -> bool {
    matches!(
        error,
        Error::Status { .. }
            | Error::Page { .. }
            | Error::NotADocument { .. }
            | Error::NoIndex { .. }
    )
}

/// Whether the host may still answer another request. After 429 it must not get one.
fn concerns_one_path(error: &Error) -> bool {
    match error {
        Error::Status { status, .. } => *status != 429,
        Error::Transfer { .. } | Error::Redirects { .. } | Error::Downgrade { .. } => true,
        Error::Unprotected { .. } | Error::PrivateAddress { .. } => true,
        _ => false,
    }
}

/// Where the objects are of an index that was `asked` for, and `found` after redirects.
fn folder_of(asked: &Url, found: &Url) -> Url {
    // If the site has moved, so have its objects. A redirect to a signed link says nothing of them.
    let has_moved = found.query() == asked.query() && address::is_index(found);
    address::folder_of_index(if has_moved { found } else { asked })
}

/// A page, or an API's answer for a path that it does not know. An index that is cut short is neither.
fn is_catch_all(fetched: &Fetched) -> bool {
    match fetched.start().first() {
        None => false,
        Some(b'{') => Index::is_other_json(&fetched.body),
        Some(_) => true,
    }
}
