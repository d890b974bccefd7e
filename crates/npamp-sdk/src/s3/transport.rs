//! The HTTP client beneath object_store: its time limits, and the listings that it passes on.

use std::time::Duration;

use hyper::Method;
use hyper::header::AUTHORIZATION;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::{ClientConfigKey, ClientOptions};

use super::keys;

#[derive(Debug)]
struct Connector {
    /// Whether `AWS_TIMEOUT` limits writes, in place of their size.
    has_own_timeout: bool,
}

#[derive(Debug)]
struct Transport {
    reader: HttpClient,
    /// It has no read timeout, since reqwest counts the sending of a body towards that.
    writer: HttpClient,
    has_own_timeout: bool,
}

/// Sets each time limit that no variable has set.
pub(super) fn configure(mut builder: AmazonS3Builder) -> AmazonS3Builder {
    let is_set = |key: ClientConfigKey| {
        std::env::var_os(format!("AWS_{}", key.as_ref().to_ascii_uppercase())).is_some()
    };
    for (key, limit) in [
        (ClientConfigKey::ConnectTimeout, "2s"),
        (ClientConfigKey::ReadTimeout, "10s"),
        (ClientConfigKey::Timeout, "10m"),
    ] {
        if !is_set(key) {
            builder = builder.with_config(AmazonS3ConfigKey::Client(key), limit);
        }
    }
    builder.with_http_connector(Connector { has_own_timeout: is_set(ClientConfigKey::Timeout) })
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let mut for_writes = options.clone().with_read_timeout_disabled();
        if !self.has_own_timeout {
            for_writes = for_writes.with_timeout_disabled();
        }
        Ok(HttpClient::new(Transport {
            reader: ReqwestConnector::default().connect(options)?,
            writer: ReqwestConnector::default().connect(&for_writes)?,
            has_own_timeout: self.has_own_timeout,
        }))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_read = [Method::GET, Method::HEAD].contains(request.method());
        // A request for credentials may be a PUT too, but is empty and unsigned.
        let is_for_store =
            request.headers().contains_key(AUTHORIZATION) || !request.body().is_empty();
        if !is_read && is_for_store {
            return self.write(request).await;
        }
        let query = request.uri().query().unwrap_or_default();
        let is_listing = query.split('&').any(|pair| pair == "list-type=2");
        let response = self.reader.execute(request).await?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        Ok(HttpResponse::from_parts(head, keys::without_unusable(body.bytes().await?).into()))
    }
}

impl Transport {
    async fn write(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if self.has_own_timeout {
            return self.writer.execute(request).await;
        }
        let sending = Duration::from_secs(request.body().content_length() as u64 / SLOWEST_RATE);
        let exchange = async {
            let (head, body) = self.writer.execute(request).await?.into_parts();
            Ok(HttpResponse::from_parts(head, body.bytes().await?.into()))
        };
        let outcome = tokio::time::timeout(WRITE_TIMEOUT + sending, exchange).await;
        outcome.map_err(|elapsed| HttpError::new(HttpErrorKind::Timeout, elapsed))?
    }
}

const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// In octets a second, for each of the writes that share the link.
const SLOWEST_RATE: u64 = 8 << 10;
