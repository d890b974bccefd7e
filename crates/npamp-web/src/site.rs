//! A web host as an origin: at one moment, and at an interval.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Mapping, Role, Tree};
use npamp_http::shown;
use npamp_model::ListedFile;
use npamp_origin::{AtOnce, Feed, Head, Held, Origin};
use npamp_store::export::Index;
use url::Url;

use crate::exported::Exported;
use crate::plain::Plain;
use crate::{Client, Error};

/// What a web host had at one moment.
pub struct Site {
    mapping: Arc<dyn Mapping>,
    kind: Box<Kind>,
}

enum Kind {
    Exported(Exported),
    Plain(Plain),
}

impl Site {
    /// The export's folder or the plain document, after redirects and without any query.
    pub fn url(&self) -> String {
        match &*self.kind {
            Kind::Exported(exported) => shown(&exported.folder),
            Kind::Plain(plain) => shown(&plain.url),
        }
    }

    /// The index, unless this is a plain document.
    pub fn index(&self) -> Option<&Index> {
        match &*self.kind {
            Kind::Exported(exported) => Some(&exported.index),
            Kind::Plain(_) => None,
        }
    }

    pub(crate) fn index_json(&self) -> Option<&Bytes> {
        match &*self.kind {
            Kind::Exported(exported) => Some(&exported.index_json),
            Kind::Plain(_) => None,
        }
    }
}

impl From<Exported> for Site {
    fn from(exported: Exported) -> Self {
        Self { mapping: exported.mapping.clone(), kind: Box::new(Kind::Exported(exported)) }
    }
}

impl From<Plain> for Site {
    fn from(plain: Plain) -> Self {
        Self { mapping: plain.mapping.clone(), kind: Box::new(Kind::Plain(plain)) }
    }
}

impl Origin for Site {
    type Error = Error;

    fn mapping(&self) -> &Arc<dyn Mapping> {
        &self.mapping
    }

    async fn pull(&self, role: Role) -> Result<Arc<DocumentSet>, Error> {
        let found = match (&*self.kind, &role) {
            (Kind::Exported(exported), _) => exported.document(&role, &Held::default()).await?,
            (Kind::Plain(plain), Role::Main) => Some(plain.main.clone()),
            (Kind::Plain(plain), Role::Source(id)) => plain.source(id).await?,
        };
        Ok(found.ok_or_else(|| {
            npamp_cc_doc::Error::not_delivered(format!("{role} is not offered here"))
        })?)
    }

    async fn pull_head(&self, held: &Held) -> Result<Head, Error> {
        match &*self.kind {
            Kind::Exported(exported) => exported.root(held).await,
            Kind::Plain(plain) => {
                let tree = plain.whole().await?.tree.as_ref();
                Ok(Head {
                    main: plain.main.clone(),
                    tree: tree.map(|tree| Tree::new(tree.listing().clone())),
                })
            }
        }
    }

    async fn pull_source(&self, id: &str, held: &Held) -> Result<Option<Arc<DocumentSet>>, Error> {
        match &*self.kind {
            Kind::Exported(exported) => exported.document(&Role::Source(id.into()), held).await,
            Kind::Plain(plain) => plain.source(id).await,
        }
    }

    fn at_once(&self) -> AtOnce {
        match &*self.kind {
            Kind::Exported(exported) => exported.at_once(),
            Kind::Plain(_) => AtOnce::default(),
        }
    }

    async fn pull_file(&self, file: &ListedFile) -> Result<Option<Arc<DocumentSet>>, Error> {
        match &*self.kind {
            Kind::Exported(exported) => Ok(Some(Arc::new(exported.file(file).await?))),
            Kind::Plain(plain) => {
                let Some(tree) = &plain.whole().await?.tree else { return Ok(None) };
                Ok(tree.get(&file.sha256).cloned())
            }
        }
    }
}

/// A site as a [`Feed`]. It asks at an interval, with the ETags of the last time.
pub struct Poller {
    client: Client,
    url: Url,
    interval: Duration,
    /// How long to wait before the next request.
    pause: Duration,
    /// The index as it was sent. Parsed, a small one can stand for a great deal to compare.
    last: Option<Bytes>,
}

impl Poller {
    /// Asks for `url` now, and then after each `interval`.
    pub fn new(client: Client, url: Url, interval: Duration) -> Self {
        Self { client, url, interval, pause: Duration::ZERO, last: None }
    }
}

impl Feed for Poller {
    type Origin = Site;

    /// After a failure it asks no sooner than usual, since a web host is somebody else's.
    async fn next(&mut self, retry: Option<Duration>) -> Result<Site, Error> {
        loop {
            tokio::time::sleep(self.pause).await;
            tokio::time::sleep_until(self.client.http.paused_until()).await;
            self.pause = self.interval;
            self.client.http.start_round();
            let site = self.client.open(&self.url).await?;
            // Only a plain document can change while all that we have seen of it stays the same.
            let index = site.index_json();
            let is_unchanged = index.is_some() && index == self.last.as_ref();
            if retry.is_some() || !is_unchanged {
                self.last = index.cloned();
                return Ok(site);
            }
        }
    }
}
