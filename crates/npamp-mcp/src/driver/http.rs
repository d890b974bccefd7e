//! A capture over Streamable HTTP.

use std::time::Duration;

use npamp_http::reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue, LOCATION};
use npamp_http::reqwest::{Method, RequestBuilder, Response, StatusCode};
use npamp_http::{Client, GRACE, SetupError, cause, shown};
use tokio::time::timeout_at;
use url::Url;

use super::Job;
use crate::capture::{Capture, Opening, Outgoing};
use crate::framing::Events;
use crate::protocol::{DISCOVER, INITIALIZE, MODERN};
use crate::server::{self};
use crate::{Error, Header};

struct Endpoint<'a> {
    client: Client,
    url: &'a Url,
    headers: &'a [Header],
    /// What a server of a revision before 2026-07-28 may assign.
    session: Option<HeaderValue>,
    capture: Capture,
    job: Job<'a>,
}

pub(super) async fn capture(url: &Url, headers: &[Header], job: Job<'_>) -> Result<Vec<u8>, Error> {
    server::check(url)?;
    let mut endpoint = Endpoint {
        client: Client::new(job.config.authorities.clone(), job.config.timeout, None),
        url,
        headers,
        session: None,
        capture: Capture::new(Opening::Probe, job.config.max_size),
        job,
    };
    let outcome = timeout_at(job.deadline + GRACE, endpoint.run()).await;
    endpoint.end_session().await;
    let method = endpoint.capture.awaited();
    outcome.unwrap_or(Err(Error::Timeout {
        method,
        limit: job.config.timeout,
        stderr: String::new(),
    }))
}

impl Endpoint<'_> {
    async fn run(&mut self) -> Result<Vec<u8>, Error> {
        while let Some(outgoing) = self.capture.poll_send() {
            self.exchange(outgoing).await?;
            if let Some(octets) = self.capture.poll_catalog() {
                return Ok(octets);
            }
        }
        Err(Error::Unanswered { method: self.capture.awaited() })
    }

    async fn exchange(&mut self, outgoing: Outgoing) -> Result<(), Error> {
        let response = self.post(&outgoing).await?;
        let status = response.status();
        let is_probe = outgoing.method == Some(DISCOVER);
        if is_probe && !status.is_success() && !concerns_every_request(status) {
            let body = self.read_body(response).await?;
            return self.capture.handle_refused_probe(&body);
        }
        let method = outgoing.method.unwrap_or("a reply");
        if !status.is_success() {
            return Err(Error::Status { url: shown(self.url), method, status: status.as_u16() });
        }
        let Some(id) = &outgoing.id else { return Ok(()) };
        if method == INITIALIZE {
            self.session = response.headers().get(SESSION).cloned();
        }
        if is_event_stream(&response) {
            self.read_events(response, id).await?;
        } else {
            let body = self.read_body(response).await?;
            self.handle(&body)?;
        }
        if !self.capture.is_open(id) {
            return Ok(());
        }
        if is_probe {
            return self.capture.handle_refused_probe(b"");
        }
        Err(Error::Unanswered { method })
    }

    /// Until the request is answered, since a server need not end the stream.
    async fn read_events(
        &mut self,
        mut stream: Response,
        id: &crate::message::Id,
    ) -> Result<(), Error> {
        let mut events = Events::default();
        while let Some(chunk) = stream.chunk().await.map_err(|error| self.failure(error))? {
            self.capture.handle_received(chunk.len())?;
            for data in events.push(&chunk) {
                self.handle(&data)?;
                if !self.capture.is_open(id) {
                    return Ok(());
                }
                // The server may hold its answer until its own request has one.
                while let Some(reply) = self.capture.poll_send() {
                    self.post(&reply).await?;
                }
            }
        }
        Ok(())
    }

    async fn read_body(&mut self, mut response: Response) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failure(error))? {
            self.capture.handle_received(chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    fn handle(&mut self, message: &[u8]) -> Result<(), Error> {
        self.capture.handle_message(message)?;
        self.capture.take_notices().into_iter().for_each(self.job.notify);
        Ok(())
    }

    /// The headers are for this origin alone, and only 307 and 308 keep a POST.
    async fn post(&self, outgoing: &Outgoing) -> Result<Response, Error> {
        let mut response = self.post_to(self.url, outgoing).await?;
        for _ in 0..MAX_REDIRECTS {
            let keeps_method = matches!(response.status().as_u16(), 307 | 308);
            let location = response.headers().get(LOCATION).and_then(|it| it.to_str().ok());
            let to = location.and_then(|location| response.url().join(location).ok());
            match to.filter(|to| keeps_method && to.origin() == self.url.origin()) {
                Some(to) => response = self.post_to(&to, outgoing).await?,
                None => break,
            }
        }
        Ok(response)
    }

    async fn post_to(&self, url: &Url, outgoing: &Outgoing) -> Result<Response, Error> {
        let mut request = self
            .request(Method::POST, url, outgoing.revision)
            .await?
            .header(ACCEPT, "application/json, text/event-stream")
            .header(CONTENT_TYPE, "application/json");
        if let (Some(method), Some(MODERN)) = (outgoing.method, outgoing.revision) {
            request = request.header("mcp-method", method);
        }
        request.body(outgoing.text.clone()).send().await.map_err(|error| self.failure(error))
    }

    /// A courtesy, which the server may decline.
    async fn end_session(&self) {
        if self.session.is_some()
            && let Ok(request) =
                self.request(Method::DELETE, self.url, self.capture.revision()).await
        {
            let _ = request.timeout(FAREWELL).send().await;
        }
    }

    async fn request(
        &self,
        method: Method,
        url: &Url,
        revision: Option<&str>,
    ) -> Result<RequestBuilder, Error> {
        let request = self.client.request(method, url).await;
        let request = request.map_err(|SetupError(cause)| Error::Setup(cause))?;
        let mut request = request.headers(Header::read_all(self.headers)?);
        if let Some(revision) = revision {
            request = request.header("mcp-protocol-version", revision);
        }
        if let Some(session) = &self.session {
            request = request.header(SESSION, session);
        }
        Ok(request)
    }

    fn failure(&self, error: npamp_http::reqwest::Error) -> Error {
        let url = shown(self.url);
        if error.is_connect() {
            return Error::Connect { url, cause: cause(error) };
        }
        Error::Transfer { url, cause: cause(error) }
    }
}

/// Whether the status says nothing of the server's revision.
fn concerns_every_request(status: StatusCode) -> bool {
    status.is_redirection() || matches!(status.as_u16(), 401 | 407 | 429 | 502..=504)
}

fn is_event_stream(response: &Response) -> bool {
    let declared = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let essence = declared.and_then(|value| value.split(';').next()).unwrap_or_default();
    essence.trim().eq_ignore_ascii_case("text/event-stream")
}

const SESSION: &str = "mcp-session-id";
const MAX_REDIRECTS: usize = 5;
const FAREWELL: Duration = Duration::from_secs(1);
