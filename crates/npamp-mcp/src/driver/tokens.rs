//! A server's token: reading it, refreshing it, and talking to its issuer.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use npamp_http::reqwest::Method;
use npamp_http::reqwest::header::HeaderMap;
use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AsyncHttpClient, AuthType, ClientId, ClientSecret, HttpRequest, HttpResponse, RefreshToken,
    RequestTokenError, TokenResponse, TokenUrl,
};
use url::Url;

use super::endpoint::{Web, failure, read_body};
use crate::oauth::{self, Challenge, Client, Grant, Record};
use crate::{Error, Logins};

/// Those of one server.
#[derive(Clone)]
pub(super) struct Tokens {
    server: Url,
    logins: Arc<dyn Logins>,
    web: Arc<Web>,
    known: Arc<Mutex<Known>>,
}

#[derive(Clone, Default)]
struct Known {
    has_read: bool,
    current: Option<Arc<str>>,
    /// An answer to a request that had it may still be on its way.
    previous: Option<Arc<str>>,
}

impl Tokens {
    pub(super) fn new(server: &Url, logins: Arc<dyn Logins>, web: Arc<Web>) -> Self {
        let mut server = server.clone();
        server.set_fragment(None);
        Self { server, logins, web, known: Arc::default() }
    }

    pub(super) async fn current(&self) -> Result<Option<Arc<str>>, Error> {
        let Known { has_read, current, .. } = self.known().clone();
        if has_read { Ok(current) } else { Ok(self.remember(self.read().await?.grant.as_ref())) }
    }

    /// Another token than `refused`: one that another process has got meanwhile, or a refreshed one.
    pub(super) async fn renew(
        &self,
        refused: Option<&str>,
        challenge: &Challenge,
    ) -> Result<Option<Arc<str>>, Error> {
        if self.read().await?.grant.is_none() {
            return Ok(None);
        }
        // The issuer may spend the refresh token, so its answer is kept even if the request is cancelled.
        let (tokens, refused) = (self.clone(), refused.map(String::from));
        let may_refresh = !challenge.wants_more_scope();
        let renewal = tokio::spawn(async move { tokens.renew_in_turn(refused, may_refresh).await });
        renewal.await.map_err(|error| Error::Logins(error.to_string()))?
    }

    /// Without it, the next login may ask for too little, which is no reason to fail.
    pub(super) async fn note_wanted(&self, challenge: Challenge) {
        let _ = self.edit(|record| record.wanted = Some(challenge)).await;
    }

    pub(super) async fn edit(&self, change: impl FnOnce(&mut Record)) -> Result<(), Error> {
        let _turn = self.with_logins(|logins, server| logins.lock(server)).await?;
        let mut record = self.read().await.unwrap_or_default();
        change(&mut record);
        self.write(record).await
    }

    /// A server may repeat the token, and what it says reaches a model, a log or a project.
    pub(super) fn hide_in(&self, octets: Vec<u8>) -> Vec<u8> {
        let Known { current, previous, .. } = self.known().clone();
        current.iter().chain(&previous).fold(octets, |octets, token| oauth::without(token, octets))
    }

    pub(super) async fn read(&self) -> Result<Record, Error> {
        let octets = self.with_logins(|logins, server| logins.read(server)).await?;
        octets.map_or_else(|| Ok(Record::default()), |octets| Record::read(&octets))
    }

    async fn renew_in_turn(
        &self,
        refused: Option<String>,
        may_refresh: bool,
    ) -> Result<Option<Arc<str>>, Error> {
        let _turn = self.with_logins(|logins, server| logins.lock(server)).await?;
        let mut record = self.read().await?;
        let Some(grant) = &mut record.grant else { return Ok(None) };
        if refused.as_ref() != Some(&grant.access_token) {
            return Ok(self.remember(Some(grant)));
        }
        let Some(refresh) = grant.refresh_token.clone().filter(|_| may_refresh) else {
            return Ok(None);
        };
        let client = grant
            .client
            .for_oauth()
            .set_token_uri(TokenUrl::from_url(grant.token_endpoint.clone()));
        let refresh = RefreshToken::new(refresh);
        let request = client
            .exchange_refresh_token(&refresh)
            .add_extra_param("resource", grant.resource.clone());
        match request.request_async(&*self.web).await {
            Ok(response) => grant.take(&response),
            Err(RequestTokenError::ServerResponse(_)) => return Ok(None),
            Err(error) => return Err(token_failure(error)),
        }
        let token = self.remember(Some(grant));
        self.write(record).await?;
        Ok(token)
    }

    async fn write(&self, record: Record) -> Result<(), Error> {
        self.with_logins(|logins, server| logins.write(server, &record.into_json())).await
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, grant: Option<&Grant>) -> Option<Arc<str>> {
        let token = grant.map(|grant| Arc::from(&grant.access_token[..]));
        let mut known = self.known();
        known.has_read = true;
        if known.current != token {
            known.previous = std::mem::replace(&mut known.current, token.clone());
        }
        token
    }

    async fn with_logins<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Logins, &Url) -> std::io::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (logins, server) = (self.logins.clone(), self.server.clone());
        let outcome = tokio::task::spawn_blocking(move || work(&*logins, &server)).await;
        outcome
            .unwrap_or_else(|error| Err(error.into()))
            .map_err(|it| Error::Logins(it.to_string()))
    }
}

impl Client {
    pub(super) fn for_oauth(&self) -> BasicClient {
        let client = BasicClient::new(ClientId::new(self.client_id.clone()));
        let method = self.token_endpoint_auth_method.as_deref();
        let Some(secret) = self.client_secret.clone().filter(|_| method != Some("none")) else {
            return client;
        };
        let how =
            if method == Some(oauth::POST) { AuthType::RequestBody } else { AuthType::BasicAuth };
        client.set_client_secret(ClientSecret::new(secret)).set_auth_type(how)
    }
}

impl Grant {
    pub(super) fn take(&mut self, response: &BasicTokenResponse) {
        self.access_token.clone_from(response.access_token().secret());
        if let Some(refresh) = response.refresh_token() {
            self.refresh_token = Some(refresh.secret().clone());
        }
    }
}

impl Web {
    /// A small exchange with an authorization server.
    pub(super) async fn call(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> Result<HttpResponse, Error> {
        let request =
            self.request(method, url).await?.headers(headers).body(body).timeout(CALL_TIME);
        let response = request.send().await.map_err(|error| failure(url, error))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut whole = HttpResponse::new(read_body(response, MAX_ANSWER_LEN).await?);
        *whole.status_mut() = status;
        *whole.headers_mut() = headers;
        Ok(whole)
    }
}

impl<'c> AsyncHttpClient<'c> for Web {
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, Error>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let url = head
                .uri
                .to_string()
                .parse()
                .map_err(|_| Error::Malformed("a token endpoint is no URL"))?;
            self.call(head.method, &url, head.headers, body).await
        })
    }
}

/// An answer that cannot be read may still hold a token, so it is not quoted.
pub(super) fn token_failure(error: RequestTokenError<Error, BasicErrorResponse>) -> Error {
    match error {
        RequestTokenError::Request(error) => error,
        RequestTokenError::ServerResponse(refusal) => {
            oauth::failure("the token was refused", refusal.error().as_ref())
        }
        _ => Error::Authorization("the token endpoint's answer cannot be read".into()),
    }
}

const CALL_TIME: Duration = Duration::from_secs(30);
const MAX_ANSWER_LEN: usize = 1 << 20;
