//! Logging in to a remote server: discovery, registration, the browser, and the code's exchange.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use npamp_http::reqwest::Method;
use npamp_http::reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use npamp_http::{is_loopback, is_private_host, shown};
use oauth2::{
    AuthUrl, AuthorizationCode, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope, TokenUrl,
};
use serde::de::DeserializeOwned;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::Url;

use super::endpoint::Endpoint;
use super::tokens::token_failure;
use crate::message::Id;
use crate::oauth::{self, Challenge, Client, Grant, Issuer, Record, Resource, failure};
use crate::{Config, Error, protocol, server};

/// How npamp is known to the authorization server. By default it registers itself.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Registration {
    /// An id that was registered by hand, or the URL of a client's metadata document.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<String>,
    /// The port of `http://127.0.0.1:PORT/callback`. With 0, any that is free.
    pub port: u16,
}

/// What discovery found.
struct Discovered {
    resource: Option<Resource>,
    issuer: Issuer,
}

type Query = HashMap<String, String>;

/// Has the user authorize npamp for the server at `url`, and keeps the tokens in [`Config::logins`].
///
/// `browse` is given the page to open. The answer comes to a port on loopback, within [`Config::timeout`].
pub async fn login(
    url: &Url,
    registration: &Registration,
    config: &Config,
    browse: impl FnOnce(&Url),
) -> Result<(), Error> {
    let endpoint = Endpoint::new(url, &[], config)?;
    let tokens =
        endpoint.tokens.as_ref().ok_or_else(|| Error::Logins("there is no home folder".into()))?;
    let earlier = tokens.read().await.unwrap_or_default();
    let fresh = endpoint.provoke_challenge().await?;
    let challenges: Vec<_> = fresh.iter().chain(&earlier.wanted).collect();
    let Discovered { resource, issuer } = endpoint.discover(&challenges).await?;

    let cannot_listen = |error: std::io::Error| {
        failure("no port can take the browser's answer", &error.to_string())
    };
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, registration.port)).await.map_err(cannot_listen)?;
    let redirect = format!("http://{}{CALLBACK}", listener.local_addr().map_err(cannot_listen)?);
    let earlier_grant =
        earlier.grant.as_ref().filter(|it| it.token_endpoint == issuer.token_endpoint);
    let scopes = issuer.scopes(&challenges, resource.as_ref(), earlier_grant);
    let mut grant = Grant {
        client: endpoint.register(&issuer, registration, &redirect, &scopes).await?,
        token_endpoint: issuer.token_endpoint.clone(),
        scopes,
        resource: resource.map_or_else(|| oauth::at_path(url, url.path()).into(), |it| it.resource),
        access_token: String::new(),
        refresh_token: None,
    };
    let client = grant
        .client
        .for_oauth()
        .set_auth_uri(AuthUrl::from_url(issuer.authorization_endpoint.clone()))
        .set_token_uri(TokenUrl::from_url(issuer.token_endpoint.clone()))
        .set_redirect_uri(RedirectUrl::new(redirect).expect("it is an address and a path"));
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (page, state) = client
        .authorize_url(CsrfToken::new_random)
        .add_scopes(grant.scopes.iter().cloned().map(Scope::new))
        .add_extra_param("resource", &grant.resource)
        .set_pkce_challenge(challenge)
        .url();

    browse(&page);
    let answer =
        timeout(config.timeout.min(Config::LONGEST), await_answer(listener, state.secret())).await;
    let mut answer =
        answer.map_err(|_| Error::Authorization("the browser did not come back in time".into()))?;
    issuer.check_response(answer.get("iss").map(String::as_str))?;
    let Some(code) = answer.remove("code") else {
        return Err(failure(
            "the authorization server said no",
            answer.get("error").map_or("", String::as_str),
        ));
    };
    let exchange = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(verifier);
    let exchange = exchange.add_extra_param("resource", grant.resource.clone());
    grant.take(&exchange.request_async(&*endpoint.web).await.map_err(token_failure)?);
    tokens.edit(|record: &mut Record| (record.grant, record.wanted) = (Some(grant), None)).await
}

impl Endpoint {
    async fn provoke_challenge(&self) -> Result<Option<Challenge>, Error> {
        let body = protocol::request(&Id::number(1), protocol::LIST, "{}").into();
        Ok(self.challenge(&self.send_with(Method::POST, &HeaderMap::new(), &body, None).await?))
    }

    async fn discover(&self, challenges: &[&Challenge]) -> Result<Discovered, Error> {
        let place = challenges.iter().find_map(|it| it.resource_metadata.as_deref());
        let resource: Option<Resource> = self.first_of(Resource::places(&self.url, place)).await?;
        resource.iter().try_for_each(|resource| resource.check_covers(&self.url))?;

        let named = resource.as_ref().and_then(|it| it.authorization_servers.first());
        let base = match named {
            Some(named) => named.parse().map_err(|_| failure("the issuer is no URL", named))?,
            None => oauth::at_path(&self.url, ""),
        };
        let issuer = match (self.first_of::<Issuer>(Issuer::places(&base)).await?, named) {
            (Some(issuer), _) => issuer,
            (None, None) if !challenges.is_empty() => Issuer::assumed(&self.url),
            (None, None) => return Err(failure("the server asks for no login", &shown(&self.url))),
            (None, Some(named)) => return Err(failure("the issuer has no metadata", named)),
        };
        issuer.check(named.map(String::as_str), &self.url)?;
        self.check_may_reach(&issuer.authorization_endpoint).await?;
        self.check_may_reach(&issuer.token_endpoint).await?;
        Ok(Discovered { resource, issuer })
    }

    async fn first_of<T: DeserializeOwned>(&self, places: Vec<Url>) -> Result<Option<T>, Error> {
        for place in places {
            self.check_may_reach(&place).await?;
            let response = self
                .web
                .call(Method::GET, &place, HeaderMap::from_iter([(ACCEPT, JSON)]), Vec::new())
                .await?;
            if let (true, Ok(found)) =
                (response.status().is_success(), serde_json::from_slice(response.body()))
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    async fn register(
        &self,
        issuer: &Issuer,
        given: &Registration,
        redirect: &str,
        scopes: &BTreeSet<String>,
    ) -> Result<Client, Error> {
        let method = issuer.auth_method(given.client_secret.is_some());
        if let Some(client_id) = given.client_id.clone() {
            let client_secret = given.client_secret.clone();
            return Ok(Client {
                client_id,
                client_secret,
                token_endpoint_auth_method: Some(method.into()),
            });
        }
        let place = issuer.registration_endpoint.as_ref().ok_or(Error::Unregistered)?;
        self.check_may_reach(place).await?;
        let mut request = serde_json::json!({
            "client_name": "npamp",
            "application_type": "native",
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        // Some issuers let a client ask only for the scopes that it registered.
        if !scopes.is_empty() {
            request["scope"] = Vec::from_iter(scopes.iter().cloned()).join(" ").into();
        }
        let headers = HeaderMap::from_iter([(ACCEPT, JSON), (CONTENT_TYPE, JSON)]);
        let response =
            self.web.call(Method::POST, place, headers, request.to_string().into()).await?;
        let mut client: Client =
            serde_json::from_slice(response.body()).map_err(|_| Error::Unregistered)?;
        client.token_endpoint_auth_method.get_or_insert(method.into());
        Ok(client)
    }

    /// A server names these URLs, and may send us no nearer to this machine than it is itself.
    async fn check_may_reach(&self, url: &Url) -> Result<(), Error> {
        if url.origin() == self.url.origin() {
            return Ok(());
        }
        let (server, other) = (self.url.clone(), url.clone());
        let is_nearer = tokio::task::spawn_blocking(move || {
            let is_private = |url: &Url| url.host_str().is_some_and(is_private_host);
            is_loopback(&other) && !is_loopback(&server)
                || is_private(&other) && !is_private(&server)
        });
        if server::check(url).is_err() || is_nearer.await.unwrap_or(true) {
            return Err(failure(
                "the server names an address that is private or not https",
                &shown(url),
            ));
        }
        Ok(())
    }
}

/// The query of the first request that has our `state`. Any page may reach the port, so others change nothing.
async fn await_answer(listener: TcpListener, state: &str) -> Query {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Ok((socket, _)) = listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                connections.spawn(timeout(REQUEST_TIME, read_answer(socket, state.into())));
            }
            Some(done) = connections.join_next() => {
                if let Ok(Ok(Some(query))) = done {
                    return query;
                }
            }
            else => {}
        }
    }
}

async fn read_answer(socket: tokio::net::TcpStream, state: String) -> Option<Query> {
    let found = std::sync::OnceLock::new();
    let service = service_fn(|request: hyper::Request<_>| {
        let pairs =
            url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let query: Query = pairs.into_owned().collect();
        let is_ours = request.uri().path() == CALLBACK && query.get("state") == Some(&state);
        let words = if is_ours && found.set(query).is_ok() {
            TAKEN
        } else {
            "This is not the login that npamp waits for."
        };
        std::future::ready(Ok::<_, Infallible>(hyper::Response::new(words.to_owned())))
    });
    let _ = http1::Builder::new()
        .keep_alive(false)
        .serve_connection(TokioIo::new(socket), service)
        .await;
    found.into_inner()
}

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const CALLBACK: &str = "/callback";
const TAKEN: &str = "npamp has the answer. Close this page, and go back to the terminal.";
const MAX_CONNECTIONS: usize = 64;
const REQUEST_TIME: Duration = Duration::from_secs(10);
