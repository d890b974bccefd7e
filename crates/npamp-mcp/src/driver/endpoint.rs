//! One request to a remote server, with its credentials and within its origin.

use std::sync::Arc;

use npamp_http::reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION, WWW_AUTHENTICATE,
};
use npamp_http::reqwest::{Method, RequestBuilder, Response, StatusCode};
use npamp_http::{Client, SetupError, cause, shown};
use url::Url;

use super::tokens::Tokens;
use crate::oauth::Challenge;
use crate::{Config, Error, Header, server};

pub(super) struct Endpoint {
    pub(super) web: Arc<Web>,
    pub(super) url: Url,
    /// The user's, with their values.
    headers: HeaderMap,
    /// Absent if the user's headers say who we are.
    pub(super) tokens: Option<Tokens>,
}

/// A client that follows no redirect, and reads no body past a limit.
pub(super) struct Web {
    client: Client,
    pub(super) max_size: usize,
}

impl Endpoint {
    pub(super) fn new(url: &Url, headers: &[Header], config: &Config) -> Result<Self, Error> {
        server::check(url)?;
        let headers = Header::read_all(headers)?;
        let client = Client::new(config.authorities.clone(), config.timeout, None);
        let web = Arc::new(Web { client, max_size: config.max_size });
        let logins = config.logins.clone().filter(|_| !headers.contains_key(AUTHORIZATION));
        let tokens = logins.map(|logins| Tokens::new(url, logins, web.clone()));
        Ok(Self { web, url: url.clone(), headers, tokens })
    }

    /// A token that is refused is renewed. If that does not help, it fails with [`Error::Login`].
    pub(super) async fn send(
        &self,
        method: Method,
        headers: &HeaderMap,
        body: &bytes::Bytes,
    ) -> Result<Response, Error> {
        let Some(tokens) = &self.tokens else {
            return self.send_with(method, headers, body, None).await;
        };
        let mut token = tokens.current().await?;
        // The first may be another process's, which has expired too.
        let mut renewals = 0..2;
        loop {
            let response = self.send_with(method.clone(), headers, body, token.as_deref()).await?;
            let Some(challenge) = self.challenge(&response) else { return Ok(response) };
            if renewals.next().is_some()
                && let Some(renewed) = tokens.renew(token.as_deref(), &challenge).await?
            {
                token = Some(renewed);
                continue;
            }
            tokens.note_wanted(challenge).await;
            return Err(Error::Login { url: shown(&self.url), status: response.status().as_u16() });
        }
    }

    /// The credentials are for this origin alone, and only 307 and 308 keep a POST.
    pub(super) async fn send_with(
        &self,
        method: Method,
        headers: &HeaderMap,
        body: &bytes::Bytes,
        token: Option<&str>,
    ) -> Result<Response, Error> {
        let mut url = self.url.clone();
        let mut redirects = 0;
        loop {
            let mut request = self.web.request(method.clone(), &url).await?;
            request = request.headers(self.headers.clone()).headers(headers.clone());
            request = request.header(ACCEPT, if method == Method::GET { EVENTS } else { EITHER });
            if method == Method::POST {
                request = request.header(CONTENT_TYPE, "application/json").body(body.clone());
            }
            // One origin may have several servers, and the token is for this one.
            let [path, own] = [&url, &self.url].map(|url| url.path().trim_end_matches('/'));
            if let Some(token) = token.filter(|_| path == own) {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(|error| failure(&url, error))?;

            let keeps_method = matches!(response.status().as_u16(), 307 | 308);
            let location = response.headers().get(LOCATION).and_then(|it| it.to_str().ok());
            match location.and_then(|location| url.join(location).ok()) {
                Some(to)
                    if keeps_method && to.origin() == url.origin() && redirects < MAX_REDIRECTS =>
                {
                    url = to
                }
                _ => return Ok(response),
            }
            redirects += 1;
        }
    }

    /// What a login would answer. A bare 401 is more likely about the user's own headers, if there are any.
    pub(super) fn challenge(&self, response: &Response) -> Option<Challenge> {
        let values = response.headers().get_all(WWW_AUTHENTICATE);
        let found = || Challenge::among(values.iter().filter_map(|value| value.to_str().ok()));
        match response.status() {
            StatusCode::UNAUTHORIZED => {
                found().or(self.headers.is_empty().then(Challenge::default))
            }
            StatusCode::FORBIDDEN => found().filter(Challenge::wants_more_scope),
            _ => None,
        }
    }
}

impl Web {
    pub(super) async fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, Error> {
        self.client.request(method, url).await.map_err(|SetupError(cause)| Error::Setup(cause))
    }
}

pub(super) async fn read_body(mut response: Response, limit: usize) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| failure(response.url(), error))?
    {
        if body.len() + chunk.len() > limit {
            return Err(Error::TooLarge { limit });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub(super) fn failure(url: &Url, error: npamp_http::reqwest::Error) -> Error {
    let url = shown(url);
    if error.is_connect() {
        return Error::Connect { url, cause: cause(error) };
    }
    Error::Transfer { url, cause: cause(error) }
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let declared = response.headers().get(CONTENT_TYPE).map(HeaderValue::to_str);
    let essence = declared.and_then(|value| value.ok()?.split(';').next()).unwrap_or_default();
    response.status().is_success() && essence.trim().eq_ignore_ascii_case(EVENTS)
}

const EVENTS: &str = "text/event-stream";
const EITHER: &str = "application/json, text/event-stream";
const MAX_REDIRECTS: usize = 5;
