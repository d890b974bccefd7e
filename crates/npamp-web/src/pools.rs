//! Which pool of connections a request takes.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, redirect};
use tokio::sync::OnceCell;
use url::{Origin, Url};

use crate::{Config, Error, address};

pub(crate) struct Pools {
    config: Config,
    /// It is built on first use, since plain HTTP needs no roots and a machine may have none.
    usual: OnceCell<Client>,
    /// For plain HTTP on loopback, which a proxy would take off this machine.
    direct: Client,
    /// For other plain HTTP where there are no roots. A proxy may need them, so it is the second choice.
    rootless: Client,
    /// When a host ends a connection, as nginx does after 1,000 requests, the usual pool opens one
    /// for every request in flight, since it cannot know that they will share. This one knows.
    http2_only: OnceCell<Client>,
    http2_answers: Mutex<HashMap<Origin, usize>>,
}

impl Pools {
    pub(crate) fn new(config: &Config) -> Result<Self, Error> {
        let direct = builder(config).no_proxy().tls_certs_only([]);
        Ok(Self {
            config: config.clone(),
            usual: OnceCell::new(),
            direct: direct.build().map_err(setup_failed)?,
            rootless: builder(config).tls_certs_only([]).build().map_err(setup_failed)?,
            http2_only: OnceCell::new(),
            http2_answers: Mutex::default(),
        })
    }

    pub(crate) async fn of(&self, url: &Url) -> Result<&Client, Error> {
        if url.scheme() == "http" && address::is_loopback(url) {
            return Ok(&self.direct);
        }
        let answers = self.http2_answers().get(&url.origin()).copied().unwrap_or_default();
        if answers < MANY_ANSWERS {
            let usual = self.usual.get_or_try_init(|| self.build(builder(&self.config))).await;
            return match usual {
                Err(_) if url.scheme() == "http" => Ok(&self.rootless),
                usual => usual,
            };
        }
        let http2_only = || self.build(builder(&self.config).http2_prior_knowledge());
        self.http2_only.get_or_try_init(http2_only).await
    }

    /// Reading the system's roots blocks.
    async fn build(&self, builder: ClientBuilder) -> Result<Client, Error> {
        let config = self.config.clone();
        let building = tokio::task::spawn_blocking(move || with_roots(builder, &config));
        building.await.map_err(|error| Error::Setup(error.to_string()))?
    }

    pub(crate) fn count_http2_answer(&self, url: &Url) {
        *self.http2_answers().entry(url.origin()).or_default() += 1;
    }

    /// By the next poll, a host may no longer speak HTTP/2.
    pub(crate) fn start_round(&self) {
        self.http2_answers().clear();
    }

    fn http2_answers(&self) -> MutexGuard<'_, HashMap<Origin, usize>> {
        self.http2_answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The innermost cause, which is the one that says what happened.
pub(crate) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

fn builder(config: &Config) -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("npamp/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .http2_initial_stream_window_size(WINDOW)
        .http2_initial_connection_window_size(WINDOW)
        .connect_timeout(config.timeout.min(STALL))
        .read_timeout(STALL.saturating_add(GRACE))
}

fn with_roots(mut builder: ClientBuilder, config: &Config) -> Result<Client, Error> {
    if !config.authorities.is_empty() {
        let roots = config.authorities.iter().map(|der| Certificate::from_der(der));
        builder =
            builder.tls_certs_only(roots.collect::<Result<Vec<_>, _>>().map_err(setup_failed)?);
    }
    builder.build().map_err(setup_failed)
}

fn setup_failed(error: reqwest::Error) -> Error {
    Error::Setup(cause(error))
}

/// Changing pools costs a handshake, so it waits until the requests in flight come near 1,000.
const MANY_ANSWERS: usize = 800;
/// A window that starts small costs a round trip each time that it grows. Bodies are read as they come.
const WINDOW: u32 = 16 << 20;
const STALL: Duration = Duration::from_secs(30);
/// Lets a connection that never opens fail as such, before the request's own time runs out.
pub(crate) const GRACE: Duration = Duration::from_millis(100);
