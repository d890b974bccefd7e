//! Which pool of connections a request takes.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::{Certificate, ClientBuilder, Method, RequestBuilder, redirect};
use tokio::sync::OnceCell;
use url::{Origin, Url};

use crate::is_loopback;

/// Makes requests with HTTP/2, gzip, and the proxy that `HTTPS_PROXY` names.
///
/// Each pool is built on first use, since plain HTTP needs no roots and a machine may have none.
#[derive(Default)]
pub struct Client {
    authorities: Vec<Vec<u8>>,
    connect_time: Duration,
    stall: Option<Duration>,
    pools: [OnceCell<reqwest::Client>; 4],
    http2_answers: Mutex<HashMap<Origin, usize>>,
}

/// Why there is no client, such as that the system has no roots.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub String);

#[derive(Clone, Copy, Eq, PartialEq)]
enum Pool {
    Usual,
    /// When a host ends a connection, as nginx does after 1,000 requests, the usual pool opens one
    /// for every request in flight, since it cannot know that they will share. This one knows.
    Http2Only,
    /// For plain HTTP on loopback, which a proxy would take off this machine.
    Direct,
    /// For other plain HTTP where there are no roots. A proxy may need them, so it is the second choice.
    Rootless,
}

impl Client {
    /// Trusts the CA certificates `authorities`, in DER, or if there are none the system's.
    ///
    /// Connecting takes no longer than `timeout`. With `stall`, nor does any read take longer than that.
    pub fn new(authorities: Vec<Vec<u8>>, timeout: Duration, stall: Option<Duration>) -> Self {
        Self { authorities, connect_time: timeout.min(CONNECT_TIME), stall, ..Self::default() }
    }

    /// Starts a request.
    pub async fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, SetupError> {
        let is_plain = url.scheme() == "http";
        let answers = self.http2_answers().get(&url.origin()).copied().unwrap_or_default();
        let pool = match answers {
            _ if is_plain && is_loopback(url) => Pool::Direct,
            MANY_ANSWERS.. => Pool::Http2Only,
            _ => Pool::Usual,
        };
        let client = match self.pool(pool).await {
            Err(_) if is_plain => self.pool(Pool::Rootless).await,
            client => client,
        };
        Ok(client?.request(method, url.clone()))
    }

    /// Notes that `url` has answered over HTTP/2.
    pub fn count_http2_answer(&self, url: &Url) {
        *self.http2_answers().entry(url.origin()).or_default() += 1;
    }

    /// Forgets those answers. By the next poll, a host may no longer speak HTTP/2.
    pub fn start_round(&self) {
        self.http2_answers().clear();
    }

    async fn pool(&self, pool: Pool) -> Result<&reqwest::Client, SetupError> {
        let build = || async {
            let builder = self.builder(pool).map_err(|error| SetupError(cause(error)))?;
            // Reading the system's roots blocks.
            let built = tokio::task::spawn_blocking(|| builder.build().map_err(cause)).await;
            built.unwrap_or_else(|error| Err(error.to_string())).map_err(SetupError)
        };
        self.pools[pool as usize].get_or_try_init(build).await
    }

    fn builder(&self, pool: Pool) -> reqwest::Result<ClientBuilder> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("npamp/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .http2_initial_stream_window_size(WINDOW)
            .http2_initial_connection_window_size(WINDOW)
            .connect_timeout(self.connect_time);
        if let Some(stall) = self.stall {
            builder = builder.read_timeout(stall.saturating_add(GRACE));
        }
        builder = match pool {
            Pool::Usual => builder,
            Pool::Http2Only => builder.http2_prior_knowledge(),
            Pool::Direct => return Ok(builder.no_proxy().tls_certs_only([])),
            Pool::Rootless => return Ok(builder.tls_certs_only([])),
        };
        if self.authorities.is_empty() {
            return Ok(builder);
        }
        let roots = self.authorities.iter().map(|der| Certificate::from_der(der));
        Ok(builder.tls_certs_only(roots.collect::<Result<Vec<_>, _>>()?))
    }

    fn http2_answers(&self) -> MutexGuard<'_, HashMap<Origin, usize>> {
        self.http2_answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The innermost cause, which is the one that says what happened. It has no URL.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

/// Add this to a request's time limit, so that a connection that never opens fails as such first.
pub const GRACE: Duration = Duration::from_millis(250);
const CONNECT_TIME: Duration = Duration::from_secs(30);
/// Changing pools costs a handshake, so it waits until the requests in flight come near 1,000.
const MANY_ANSWERS: usize = 800;
/// A window that starts small costs a round trip each time that it grows. Bodies are read as they come.
const WINDOW: u32 = 16 << 20;
