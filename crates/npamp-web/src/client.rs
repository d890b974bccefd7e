//! Finding out what a URL holds.

use std::sync::Arc;

use npamp_store::export::Index;
use url::Url;

use crate::address::{self, Candidate, Reach, shown};
use crate::exported::Exported;
use crate::http::{Ask, Fetched, Http, is_absence};
use crate::plain::Plain;
use crate::{Config, Error, Site};

/// Fetches over HTTPS, with HTTP/2, gzip, and the proxy that `HTTPS_PROXY` names. Clones share connections.
#[derive(Clone)]
pub struct Client {
    pub(crate) http: Arc<Http>,
    config: Arc<Config>,
}

/// An index that is for the URL.
struct Found {
    index: Index,
    folder: Url,
}

impl Client {
    /// It blocks, to read the system's roots.
    pub fn new(config: Config) -> Result<Self, Error> {
        Ok(Self { http: Arc::new(Http::new(&config)?), config: Arc::new(config) })
    }

    /// Refuses a URL that [`open`](Self::open) would never request.
    pub fn check(&self, url: &Url) -> Result<(), Error> {
        address::check(url, self.config.has_policy)
    }

    /// The octets received so far, once decoded.
    pub fn transferred(&self) -> u64 {
        self.http.received()
    }

    /// The site at `url`, which names an export's folder or its main document, or else a plain document.
    pub async fn open(&self, url: &Url) -> Result<Site, Error> {
        self.check(url)?;
        if let Some(Found { index, folder }) = self.find_index(url).await? {
            return Ok(Exported::new(self.http.clone(), &self.config, url, folder, index)?.into());
        }
        if self.config.has_policy {
            return Err(Error::NoIndex { url: shown(url) });
        }
        Ok(Plain::fetch(self.http.clone(), self.config.clone(), url).await?.into())
    }

    async fn find_index(&self, url: &Url) -> Result<Option<Found>, Error> {
        let mut candidates = address::candidates(url).into_iter();
        let Some(likelier) = candidates.next() else { return Ok(None) };
        if let Some(found) = self.try_index(likelier).await? {
            return Ok(Some(found));
        }
        let Some(other) = candidates.next() else { return Ok(None) };
        // A host may answer anything for a path below a file, or beside somebody else's folder.
        Ok(self.try_index(other).await.unwrap_or(None))
    }

    async fn try_index(&self, candidate: Candidate) -> Result<Option<Found>, Error> {
        let ask = Ask { reach: &Reach::Anywhere, limit: Index::MAX_LEN as u64, is_mutable: true };
        let fetched = match self.http.get(&candidate.index, ask).await {
            Err(Error::Status { status, .. }) if is_absence(status) => return Ok(None),
            outcome => outcome?,
        };
        if is_catch_all(&fetched) {
            return Ok(None);
        }
        let index = Index::from_json(&fetched.body);
        let index = index.map_err(|cause| Error::Index { url: shown(&candidate.index), cause })?;
        if candidate.main.is_some_and(|name| name != index.main().path) {
            return Ok(None);
        }
        // If the site has moved, so have its objects. A redirect to a signed link says nothing of them.
        let has_moved = fetched.url.query() == candidate.index.query();
        let folder = match address::export_folder(&fetched.url) {
            Some(moved) if has_moved => Some(moved),
            _ => address::export_folder(&candidate.index),
        };
        Ok(folder.map(|folder| Found { index, folder }))
    }
}

/// A page, or an API's JSON for a path that it does not know. A damaged index is neither.
fn is_catch_all(fetched: &Fetched) -> bool {
    fetched.is_page() || Index::is_other_json(&fetched.body)
}
