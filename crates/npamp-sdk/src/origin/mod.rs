//! Where a consumer's documents come from. Each kind gives sets that nobody has verified.

mod folder;
mod folder_feed;
pub(crate) mod web;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{DocumentSet, Known, Mapping, Role, Tree};
use npamp_net::{Locator, Remote, Subscriber};
use npamp_origin::{AtOnce, Held, Root};
use npamp_trust::{ListedFile, Policy, Refusal};
use npamp_web::{Poller, Site, Url};

pub(crate) use self::folder::Snapshot;
use self::folder_feed::FolderFeed;
use crate::dial::{self, Caller};
use crate::report::Via;
use crate::{Error, Misuse, Result, Settings};

/// Where documents are.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// An N-PAMP server.
    Server(Locator),
    /// A web host: the folder of an export, the main document in it, or a plain document.
    Web(Url),
    /// A local folder, published or exported, or the main document in it.
    Folder(PathBuf),
}

/// Text with a scheme is a URL or a locator, and any other a path, which must exist.
impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let trimmed = text.trim_start_matches('\u{feff}').trim();
        let scheme = trimmed.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        if let Some("https" | "http") = scheme.as_deref() {
            let url =
                trimmed.parse::<Url>().map_err(|error| Misuse::UrlSyntax(error.to_string()))?;
            return Ok(Self::Web(url));
        }
        if scheme.is_some() {
            return Ok(Self::Server(text.parse()?));
        }
        // One that cannot be looked at gets its own error when it is read.
        if Path::new(text).try_exists().unwrap_or(true) {
            return Ok(Self::Folder(text.into()));
        }
        Ok(Self::Server(text.parse().map_err(Misuse::NoOrigin)?))
    }
}

impl Origin {
    /// Names it without what may change while it stays the same origin, such as a token.
    pub(crate) fn place(&self) -> String {
        match self {
            Self::Server(Locator { host, port, mapping, entry, .. }) => {
                format!("npamp://{host}:{port}/{mapping}/{}", entry.as_deref().unwrap_or_default())
            }
            Self::Web(url) => npamp_web::shown(url),
            Self::Folder(path) => place_of(path),
        }
    }
}

/// Names a local file or folder, from whichever working directory.
pub(crate) fn place_of(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    absolute.components().collect::<PathBuf>().display().to_string()
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(locator) => locator.fmt(f),
            Self::Web(url) => url.fmt(f),
            Self::Folder(path) => path.display().fmt(f),
        }
    }
}

impl From<Locator> for Origin {
    fn from(locator: Locator) -> Self {
        Self::Server(locator)
    }
}

impl From<&Locator> for Origin {
    fn from(locator: &Locator) -> Self {
        Self::Server(locator.clone())
    }
}

impl From<Url> for Origin {
    fn from(url: Url) -> Self {
        Self::Web(url)
    }
}

impl From<PathBuf> for Origin {
    fn from(path: PathBuf) -> Self {
        Self::Folder(path)
    }
}

impl From<&Path> for Origin {
    fn from(path: &Path) -> Self {
        Self::Folder(path.into())
    }
}

/// An origin that has been reached.
pub(crate) enum Reached {
    Server(Remote),
    Web(Site),
    Folder(Box<Snapshot>),
}

/// An origin that is being followed.
pub(crate) enum Followed {
    Server(Box<Subscriber>),
    Web(Box<Poller>),
    Folder(Box<FolderFeed>),
}

impl Reached {
    pub(crate) fn via(&self) -> Via {
        match self {
            Self::Server(remote) => Via::of(remote.association()),
            Self::Web(site) => Via::Web { url: site.url(), indexed: site.index().is_some() },
            Self::Folder(_) => Via::Folder,
        }
    }
}

impl npamp_origin::Origin for Reached {
    type Error = Error;

    fn mapping(&self) -> &Arc<dyn Mapping> {
        match self {
            Self::Server(remote) => remote.mapping(),
            Self::Web(site) => site.mapping(),
            Self::Folder(snapshot) => &snapshot.mapping,
        }
    }

    async fn pull(&self, role: Role) -> Result<Arc<DocumentSet>> {
        match self {
            Self::Server(remote) => Ok(Arc::new(remote.pull(role).await?)),
            Self::Web(site) => Ok(site.pull(role).await?),
            Self::Folder(snapshot) => Ok(snapshot.loaded.bundle.get(Some(&role))?.clone()),
        }
    }

    async fn pull_root(&self, held: &Held) -> Result<Root> {
        match self {
            Self::Server(remote) => Ok(remote.pull_root(held).await?),
            Self::Web(site) => Ok(site.pull_root(held).await?),
            Self::Folder(snapshot) => {
                let bundle = &snapshot.loaded.bundle;
                let tree = bundle.tree.as_ref().map(|tree| Tree::new(tree.listing().clone()));
                Ok(Root { main: bundle.main.clone(), tree })
            }
        }
    }

    async fn pull_source(&self, id: &str, held: &Held) -> Result<Option<Arc<DocumentSet>>> {
        match self {
            Self::Server(remote) => Ok(remote.pull_source(id, held).await?),
            Self::Web(site) => Ok(site.pull_source(id, held).await?),
            Self::Folder(snapshot) => Ok(snapshot.loaded.bundle.sources.get(id).cloned()),
        }
    }

    async fn pull_rest_of_source(
        &self,
        id: &str,
        known: Known<'_>,
        held: &Held,
    ) -> Result<Option<Arc<DocumentSet>>> {
        match self {
            Self::Server(remote) => Ok(remote.pull_rest_of_source(id, known, held).await?),
            _ => self.pull_source(id, held).await,
        }
    }

    fn at_once(&self) -> AtOnce {
        match self {
            Self::Server(remote) => remote.at_once(),
            Self::Web(site) => site.at_once(),
            _ => AtOnce::default(),
        }
    }

    async fn pull_file(&self, file: &ListedFile) -> Result<Option<Arc<DocumentSet>>> {
        match self {
            Self::Server(remote) => Ok(remote.pull_file(file).await?),
            Self::Web(site) => Ok(site.pull_file(file).await?),
            Self::Folder(snapshot) => Ok(snapshot
                .loaded
                .bundle
                .tree
                .as_ref()
                .and_then(|tree| tree.get(&file.sha256))
                .cloned()),
        }
    }

    fn refused(&self, refusal: Refusal) -> Error {
        match self {
            Self::Server(_) | Self::Web(_) => refusal.into(),
            Self::Folder(snapshot) => snapshot.explain(refusal),
        }
    }
}

impl Followed {
    pub(crate) async fn new(origin: Origin, policy: &Policy, settings: &Settings) -> Result<Self> {
        Ok(match origin {
            Origin::Server(locator) => {
                let client = dial::client(&locator, settings, Caller::Anyone).await?;
                Self::Server(Box::new(client.subscriber(locator)))
            }
            Origin::Web(url) => {
                let client = web::client(&url, policy, settings).await?;
                Self::Web(Box::new(Poller::new(client, url, settings.poll)))
            }
            Origin::Folder(path) => Self::Folder(Box::new(FolderFeed::new(path, policy, settings))),
        })
    }
}

impl npamp_origin::Feed for Followed {
    type Origin = Reached;

    async fn next(&mut self, retry: Option<Duration>) -> Result<Reached> {
        Ok(match self {
            Self::Server(subscriber) => Reached::Server(subscriber.next(retry).await?),
            Self::Web(poller) => Reached::Web(poller.next(retry).await?),
            Self::Folder(feed) => Reached::Folder(Box::new(feed.next(retry).await?)),
        })
    }
}
