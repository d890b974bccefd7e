//! Where a consumer's documents come from. Each kind gives sets that nobody has verified.

mod folder;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{DocumentSet, Mapping, Role};
use npamp_net::{Locator, Remote, Subscriber};
use npamp_trust::{Policy, Refusal};

use self::folder::FolderFeed;
pub(crate) use self::folder::Snapshot;
use crate::dial::{self, Caller};
use crate::report::Via;
use crate::{Error, Result, Settings};

/// Where documents are.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// An N-PAMP server.
    Server(Locator),
    /// A local folder, or the main document in it.
    Folder(PathBuf),
}

/// Text with a scheme is a locator, and any other a path.
impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_path = !text.contains("://") && Path::new(text).exists();
        if !is_path && (text.trim().is_empty() || text.contains("://") || text.contains("peer=")) {
            return Ok(Self::Server(text.parse()?));
        }
        Ok(Self::Folder(text.into()))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(locator) => locator.fmt(f),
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
    Folder(Box<Snapshot>),
}

/// An origin that is being followed.
pub(crate) enum Followed {
    Server(Box<Subscriber>),
    Folder(Box<FolderFeed>),
}

impl Reached {
    pub(crate) fn via(&self) -> Via {
        match self {
            Self::Server(remote) => Via::of(remote.association()),
            Self::Folder(_) => Via::Folder,
        }
    }
}

impl npamp_origin::Origin for Reached {
    type Error = Error;

    fn mapping(&self) -> &Arc<dyn Mapping> {
        match self {
            Self::Server(remote) => remote.mapping(),
            Self::Folder(snapshot) => &snapshot.mapping,
        }
    }

    async fn pull(&self, role: Role) -> Result<Arc<DocumentSet>> {
        match self {
            Self::Server(remote) => Ok(Arc::new(remote.pull(role).await?)),
            Self::Folder(snapshot) => Ok(snapshot.loaded.bundle.get(Some(&role))?.clone()),
        }
    }

    async fn pull_source(&self, id: &str) -> Result<Option<Arc<DocumentSet>>> {
        match self {
            Self::Server(remote) => Ok(remote.pull_source(id).await?),
            Self::Folder(snapshot) => Ok(snapshot.loaded.bundle.sources.get(id).cloned()),
        }
    }

    fn refused(&self, refusal: Refusal) -> Error {
        match self {
            Self::Server(_) => refusal.into(),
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
            Origin::Folder(path) => {
                Self::Folder(Box::new(FolderFeed::new(path, policy, settings).await?))
            }
        })
    }
}

impl npamp_origin::Feed for Followed {
    type Origin = Reached;

    async fn next(&mut self, retry: Option<Duration>) -> Result<Reached> {
        Ok(match self {
            Self::Server(subscriber) => Reached::Server(subscriber.next(retry).await?),
            Self::Folder(feed) => Reached::Folder(Box::new(feed.next(retry).await?)),
        })
    }
}
