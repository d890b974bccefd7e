//! Where a consumer's documents come from, and how each kind is reached.

mod folder;
pub(crate) mod git;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use npamp_cc_doc::Incomplete;
use npamp_git::Address;
use npamp_model::Format;
use npamp_net::{Locator, Remote};
use npamp_origin::{Feed, Subject, Update, Verifier};
use npamp_trust::Policy;
use npamp_web::{Client, Config, Connections, Credentials, Poller, Site, Url};

use self::folder::FolderFeed;
pub(crate) use self::folder::LocalFolder;
use crate::dial::{self, Call, Caller};
use crate::mcp::Header;
use crate::report::Via;
use crate::{Error, External, Misuse, Result, Settings, task};

/// What the pins of one run have in common, so that they share each fetch and connection.
#[derive(Default)]
pub(crate) struct Shared {
    /// The commit that each repository's URL and reference led to.
    commits: Mutex<HashMap<(String, Option<String>), String>>,
    /// The folders of repositories that pins take whole.
    folders: Vec<Address>,
    connections: Connections,
}

impl Shared {
    pub(crate) fn of(folders: Vec<Address>) -> Self {
        Self { folders, ..Self::default() }
    }
}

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
    /// A folder of a git repository, or the main document in it.
    Git(Address),
}

/// Text with a scheme is a URL or a locator, and any other a path, which must exist.
impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let trimmed = text.trim_start_matches('\u{feff}').trim();
        if Address::is_meant(trimmed) {
            return Ok(Self::Git(trimmed.parse()?));
        }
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
            Self::Git(address) => format!("git+{}#{}", address.url(), address.path()),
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
            Self::Git(address) => address.fmt(f),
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

impl From<Address> for Origin {
    fn from(address: Address) -> Self {
        Self::Git(address)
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

/// What an origin gave, once it has met the policy. No history has seen it yet.
#[derive(Clone)]
pub(crate) struct Arrival<T> {
    pub(crate) verified: T,
    pub(crate) via: Via,
    pub(crate) format: Arc<dyn Format>,
    /// A folder's reader knows why a file is not covered, and what would bring it in.
    pub(crate) gaps: Vec<String>,
}

pub(crate) type Arrivals<T> = BoxStream<'static, Result<Arrival<T>>>;

/// An origin that has been reached.
trait Reached: npamp_origin::Origin {
    fn via(&self) -> Via;

    fn gaps(&self) -> Vec<String> {
        Vec::new()
    }

    fn arrival<T>(&self, verified: T, settings: &Settings) -> Result<Arrival<T>> {
        let format = settings.mapping_named(self.mapping().name())?;
        Ok(Arrival { verified, via: self.via(), format, gaps: self.gaps() })
    }
}

impl Reached for Remote {
    fn via(&self) -> Via {
        Via::of(self.association())
    }
}

impl Reached for Site {
    fn via(&self) -> Via {
        Via::Web { url: self.url(), indexed: self.index().is_some() }
    }
}

impl Origin {
    /// `lacks_main` says that the main document certainly has to be fetched.
    pub(crate) async fn fetch<S: Subject>(
        self,
        subject: &S,
        verifier: &Verifier,
        settings: &Settings,
        lacks_main: bool,
    ) -> Result<Arrival<S::Verified>> {
        match self {
            Self::Server(locator) => {
                let call = Call::open(&locator, settings, Caller::Anyone).await?;
                call.remote
                    .arrival(call.run(subject.fetch(verifier, &call.remote)).await?, settings)
            }
            Self::Web(url) => {
                let client = web_client(&url, &verifier.policy, settings)?;
                let transfer = async {
                    let site = match lacks_main {
                        true => client.open_for_main(&url).await?,
                        false => client.open(&url).await?,
                    };
                    site.arrival(subject.fetch(verifier, &site).await?, settings)
                };
                // A request that runs out of time says more than this does, so it goes first.
                let limit = settings.timeout.saturating_add(task::GRACE);
                // The clock starts with the turn, so that no pin pays for a slow one.
                let limited = client.in_turn(async { tokio::time::timeout(limit, transfer).await });
                let outcome = settings.events.during(limited, || client.transferred()).await;
                outcome
                    .map_err(|_| Error::Carriage(Incomplete::TimedOut(settings.timeout).into()))?
            }
            Self::Folder(path) => {
                let (policy, owned) = (verifier.policy.clone(), settings.clone());
                let read = move || LocalFolder::read(&path, &policy, &owned);
                let folder = task::blocking_within(settings.timeout, read).await?;
                folder.arrival(subject.fetch(verifier, &folder).await?, settings)
            }
            Self::Git(address) => {
                let folder = git::read(address, verifier.policy.clone(), settings.clone()).await?;
                folder.arrival(subject.fetch(verifier, &folder).await?, settings)
            }
        }
    }

    /// As [`fetch`](Self::fetch), now and after each change.
    pub(crate) async fn follow<S: Subject>(
        self,
        subject: S,
        verifier: Verifier,
        settings: &Settings,
    ) -> Result<Arrivals<S::Verified>> {
        Ok(match self {
            Self::Server(locator) => {
                let client = dial::client(&locator, settings, Caller::Anyone).await?;
                arrivals(client.subscriber(locator), subject, verifier, settings.clone())
            }
            Self::Web(url) => {
                let client = web_client(&url, &verifier.policy, settings)?;
                arrivals(
                    Poller::new(client, url, settings.poll),
                    subject,
                    verifier,
                    settings.clone(),
                )
            }
            Self::Folder(path) => {
                let feed = FolderFeed::new(path, &verifier.policy, settings);
                arrivals(feed, subject, verifier, settings.clone())
            }
            Self::Git(address) => {
                let policy = verifier.policy.clone();
                let feed =
                    git::GitFeed { address, policy, settings: settings.clone(), has_asked: false };
                arrivals(feed, subject, verifier, settings.clone())
            }
        })
    }
}

fn arrivals<F: Feed<Origin: Reached<Error: Into<Error>>>, S: Subject>(
    feed: F,
    subject: S,
    verifier: Verifier,
    settings: Settings,
) -> Arrivals<S::Verified> {
    let updates = npamp_origin::watch(feed, subject, verifier).map(move |update| {
        let Update { origin, verified, .. } = update.map_err(Into::into)?;
        origin.arrival(verified, &settings)
    });
    updates.boxed()
}

fn web_client(url: &Url, policy: &Policy, settings: &Settings) -> Result<Client> {
    let mut config =
        Config::new(settings.mapping.clone().map_or_else(|| settings.known(), |only| vec![only]));
    config.has_policy = policy.checks_authors();
    config.allowed_origins = settings.allowed_origins.clone();
    config.skips_other_origins = settings.external == External::Keep;
    config.is_public_only = settings.is_public_only;
    if !settings.headers.is_empty() {
        let headers = Header::read_all(&settings.headers)?;
        config.credentials = Some(Credentials { origin: url.origin(), headers });
    }
    config.authorities = settings.tls.authorities();
    config.max_size = settings.max_size;
    config.bundle_size = settings.limits().bundle_size();
    config.timeout = settings.timeout;
    config.cache = settings.web_cache.clone();
    config.lone = settings.lone.clone();
    let client =
        Client::among(&settings.shared.clone().unwrap_or_default().connections, url, config);
    client.check(url).map_err(Misuse::Url)?;
    Ok(client)
}
