//! One GET: its redirects, its retries and its limits.

use std::collections::HashSet;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use bytes::{Bytes, BytesMut};
use npamp_http::reqwest::{Method, Response, StatusCode, Version, header};
use npamp_http::{Client, GRACE, SetupError, cause, shown};
use tokio::time::Instant;
use url::{Origin, Url};

use crate::address::{self, Reach};
use crate::connections::Places;
use crate::{Cache, Config, Credentials, Error, Tagged};

pub(crate) struct Http {
    client: Arc<Client>,
    has_policy: bool,
    credentials: Option<Credentials>,
    /// The origins that were found to be public, if no other may be asked.
    public: Option<Mutex<HashSet<Origin>>>,
    timeout: Duration,
    /// For its own requests.
    places: Places,
    /// For the clients of its host.
    pub(crate) turns: Arc<Places>,
    received: AtomicU64,
    cache: Arc<Cache>,
    /// The end of the longest pause that a host has asked for.
    paused_until: Mutex<Instant>,
}

/// What a request is for.
#[derive(Clone, Copy)]
pub(crate) struct Ask<'a> {
    pub(crate) reach: &'a Reach,
    /// The most octets, once decoded.
    pub(crate) limit: u64,
    /// Whether the file can change under its name. Caches must then check theirs, and so do we.
    pub(crate) is_mutable: bool,
}

/// What one request came to.
enum Step {
    Done(Bytes),
    Redirect(Url),
    Retry(Retry),
}

impl Http {
    pub(crate) fn new(config: &Config, client: Arc<Client>, turns: Arc<Places>) -> Self {
        Self {
            client,
            has_policy: config.has_policy,
            credentials: config.credentials.clone(),
            public: config.is_public_only.then(Mutex::default),
            timeout: config.timeout.min(LONGEST),
            places: Places::default(),
            turns,
            received: AtomicU64::new(0),
            cache: config.cache.clone().unwrap_or_default(),
            paused_until: Mutex::new(Instant::now()),
        }
    }

    /// The octets of bodies so far, once decoded.
    pub(crate) fn received(&self) -> u64 {
        self.received.load(Relaxed)
    }

    /// When the last `Retry-After` runs out.
    pub(crate) fn paused_until(&self) -> Instant {
        *self.paused_until.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets the responses that the last round did not use.
    pub(crate) fn start_round(&self) {
        self.client.start_round();
        self.cache.start_round();
    }

    pub(crate) async fn get(&self, first: &Url, ask: Ask<'_>) -> Result<Fetched, Error> {
        // A wait keeps its place, so that a host which asks for a pause gets one from every request.
        let _place = self.places.take().await;
        let deadline = Instant::now() + self.timeout;
        let mut url = first.clone();
        url.set_fragment(None);
        let mut base = url.clone();
        let mut redirects = 0;
        let mut retries = 0;
        loop {
            ask.reach.check(&url)?;
            address::check(&url, self.has_policy)?;
            self.check_public(&url).await?;
            match self.request(&url, ask, deadline).await? {
                Step::Done(body) => return Ok(Fetched { url, base, body }),
                Step::Redirect(_) if redirects == MAX_REDIRECTS => {
                    return Err(Error::Redirects { url: shown(first), limit: MAX_REDIRECTS });
                }
                Step::Redirect(to) if url.scheme() == "https" && to.scheme() != "https" => {
                    return Err(Error::Downgrade { url: shown(&url), to: shown(&to) });
                }
                Step::Redirect(to) => {
                    // A query that the host adds is a signature or a session, and differs each time.
                    if to.query().is_none() || to.query() == first.query() {
                        base = to.clone();
                    }
                    redirects += 1;
                    url = to;
                }
                Step::Retry(retry) => {
                    retry.wait(retries, deadline).await?;
                    retries += 1;
                }
            }
        }
    }

    async fn check_public(&self, url: &Url) -> Result<(), Error> {
        let Some(public) = &self.public else { return Ok(()) };
        let known = || public.lock().unwrap_or_else(PoisonError::into_inner);
        if known().contains(&url.origin()) {
            return Ok(());
        }
        let host = url.host_str().unwrap_or_default().to_owned();
        let lookup = tokio::task::spawn_blocking(move || npamp_http::is_private_host(&host));
        if lookup.await.unwrap_or(true) {
            return Err(Error::PrivateAddress { url: shown(url) });
        }
        known().insert(url.origin());
        Ok(())
    }

    async fn request(&self, url: &Url, ask: Ask<'_>, deadline: Instant) -> Result<Step, Error> {
        let request = self.client.request(Method::GET, url).await;
        let request = request.map_err(|SetupError(cause)| Error::Setup(cause))?;
        let left = deadline.saturating_duration_since(Instant::now());
        let mut request = request.timeout(left + GRACE).header(header::ACCEPT, ACCEPT);
        if let Some(credentials) = self.credentials.as_ref().filter(|it| it.origin == url.origin())
        {
            request = request.headers(credentials.headers.clone());
        }
        let mut known = None;
        if ask.is_mutable {
            known = self.cache.previous(url).filter(|it| it.body.len() as u64 <= ask.limit);
            request = request.header(header::CACHE_CONTROL, "no-cache");
        }
        if let Some(Tagged { etag, .. }) = &known {
            request = request.header(header::IF_NONE_MATCH, etag);
        }
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) if error.is_connect() => {
                return Err(Error::Connect { url: shown(url), cause: cause(error) });
            }
            Err(error) if error.is_timeout() => return Err(broke_off(url, error)),
            // A host may close a connection just as it is used again.
            Err(error) => {
                return Ok(Step::Retry(Retry {
                    after: Some(Duration::ZERO),
                    error: broke_off(url, error),
                }));
            }
        };
        if response.version() == Version::HTTP_2 {
            self.client.count_http2_answer(url);
            self.places.multiplex();
            self.turns.multiplex();
        }
        let refused = Error::Status { url: shown(url), status: response.status().as_u16() };
        let (etag, body) = match (response.status(), known) {
            (StatusCode::NOT_MODIFIED, Some(Tagged { etag, body, .. })) => (etag, body),
            (StatusCode::OK | StatusCode::NON_AUTHORITATIVE_INFORMATION, _) => {
                let etag = response.headers().get(header::ETAG);
                let etag = etag.and_then(|etag| etag.to_str().ok()).map(String::from);
                let body = self.read_body(url, response, ask.limit).await?;
                match etag {
                    Some(etag) if ask.is_mutable => (etag, body),
                    _ => return Ok(Step::Done(body)),
                }
            }
            (status, _) if status.is_redirection() => {
                return location(url, &response).map(Step::Redirect).ok_or(refused);
            }
            (StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE, _) => {
                let after = retry_after(&response);
                self.note_pause(after.unwrap_or_default());
                return Ok(Step::Retry(Retry { after, error: refused }));
            }
            _ => return Err(refused),
        };
        self.cache.insert(url, etag, body.clone());
        Ok(Step::Done(body))
    }

    async fn read_body(
        &self,
        url: &Url,
        mut response: Response,
        limit: u64,
    ) -> Result<Bytes, Error> {
        let too_large = || Error::TooLarge { url: shown(url), limit };
        if response.content_length().is_some_and(|len| len > limit) {
            return Err(too_large());
        }
        let mut body = BytesMut::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| broke_off(url, error))? {
            self.received.fetch_add(chunk.len() as u64, Relaxed);
            if (body.len() + chunk.len()) as u64 > limit {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body.freeze())
    }

    fn note_pause(&self, pause: Duration) {
        let mut until = self.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
        *until = (*until).max(Instant::now() + pause.min(LONGEST_PAUSE));
    }
}

/// Buckets answer 403 for an absent key.
pub(crate) fn is_absence(status: u16) -> bool {
    matches!(status, 403 | 404 | 410)
}

fn location(url: &Url, response: &Response) -> Option<Url> {
    let location = str::from_utf8(response.headers().get(header::LOCATION)?.as_bytes()).ok()?;
    let mut to = url.join(location).ok()?;
    to.set_fragment(None);
    Some(to)
}

fn broke_off(url: &Url, error: npamp_http::reqwest::Error) -> Error {
    Error::Transfer { url: shown(url), cause: cause(error) }
}

/// Some hosts refuse a request that names no type. The content decides what a file is.
const ACCEPT: &str = "application/json, application/yaml;q=0.9, */*;q=0.8";

/// A request that is worth repeating.
pub(crate) struct Retry {
    /// How long to wait, if that is known.
    pub(crate) after: Option<Duration>,
    /// It stands if there is no time or attempt left.
    pub(crate) error: Error,
}

impl Retry {
    /// Waits as long as the host asked, or else twice as long as after the last of the `earlier` failures.
    pub(crate) async fn wait(self, earlier: u32, deadline: Instant) -> Result<(), Error> {
        let Self { after, error } = self;
        if earlier >= MAX_RETRIES {
            return Err(error);
        }
        let wait = after.unwrap_or(FIRST_PAUSE * (1 << earlier));
        if wait >= deadline.saturating_duration_since(Instant::now()) {
            return Err(match error {
                Error::Status { url, status } if after.is_some() => {
                    Error::RetryLater { url, status, wait }
                }
                other => other,
            });
        }
        if !wait.is_zero() {
            tracing::info!("{error}; this tries again in {wait:?}");
        }
        tokio::time::sleep(wait).await;
        Ok(())
    }
}

/// `Retry-After`, which is seconds or a date (RFC 9110 §10.2.3).
pub(crate) fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(text).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

/// A whole response with a status of success.
#[derive(Clone)]
pub(crate) struct Fetched {
    /// Where it was, after redirects.
    pub(crate) url: Url,
    /// What its references are relative to: `url`, or the last URL before a link that was signed for one use.
    pub(crate) base: Url,
    pub(crate) body: Bytes,
}

impl Fetched {
    /// The body from its first letter on.
    pub(crate) fn start(&self) -> &[u8] {
        self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body).trim_ascii_start()
    }

    /// Whether it is markup. A document is JSON or YAML, whatever type its host declares.
    pub(crate) fn is_markup(&self) -> bool {
        // YAML may start with a merge key.
        self.start().starts_with(b"<") && !self.start().starts_with(b"<<")
    }

    /// Whether it is a whole HTML page. Markdown or a code sample may start with other markup.
    pub(crate) fn is_html(&self) -> bool {
        let starts_with = |tag: &str| {
            let head = self.start().get(..tag.len());
            head.is_some_and(|head| head.eq_ignore_ascii_case(tag.as_bytes()))
        };
        starts_with("<!doctype html") || starts_with("<html")
    }
}

const MAX_REDIRECTS: usize = 10;
/// The longest that `Retry-After` can silence a watch.
const LONGEST_PAUSE: Duration = Duration::from_hours(24);
/// Keeps a deadline within what an `Instant` can hold.
const LONGEST: Duration = Duration::from_hours(366 * 24);
const MAX_RETRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
