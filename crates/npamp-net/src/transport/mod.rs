//! Byte streams under TLS 1.3: TCP, or one QUIC stream.

mod provider;
pub(crate) mod quic;
pub(crate) mod tcp;
mod tls;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use npamp_wire::Generation;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};

pub use self::tls::{Certificate, Tls};
use crate::{ConnectError, Locator, Transport};

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) struct Connection {
    pub(crate) stream: Box<dyn Stream>,
    pub(crate) transport: Transport,
    pub(crate) generation: Generation,
}

impl Connection {
    fn new(
        stream: impl Stream + 'static,
        transport: Transport,
        alpn: Option<&[u8]>,
    ) -> Result<Self, ConnectError> {
        let generation = alpn.and_then(Generation::from_alpn).ok_or(ConnectError::Generation)?;
        Ok(Self { stream: Box::new(stream), transport, generation })
    }
}

pub(crate) struct Dialer(rustls::ClientConfig);

impl Dialer {
    pub(crate) fn new(tls: &Tls) -> Self {
        Self(tls.client_config())
    }

    pub(crate) async fn dial(
        &self,
        locator: &Locator,
        generations: &[Generation],
        idle: Duration,
    ) -> Result<Connection, ConnectError> {
        let unreachable = |cause| ConnectError::Unreachable { address: locator.address(), cause };
        let name = ServerName::try_from(locator.host.clone())
            .map_err(|error| unreachable(io::Error::other(error)))?;
        let found = tokio::net::lookup_host((&locator.host[..], locator.port)).await;
        let addresses: Vec<SocketAddr> = found.map_err(unreachable)?.collect();
        let mut config = self.0.clone();
        config.alpn_protocols = tls::alpn(generations);

        if locator.transport == Transport::Quic {
            match tokio::time::timeout(
                QUIC_PATIENCE,
                quic::dial(config.clone(), &addresses, &locator.host, idle),
            )
            .await
            {
                Ok(Ok(connection)) => return Ok(connection),
                Ok(Err(error)) => tracing::warn!("QUIC failed, so this falls back to TCP: {error}"),
                Err(_) => tracing::warn!(
                    "QUIC got no answer from {}, so this falls back to TCP; UDP may be blocked",
                    locator.address()
                ),
            }
        }
        let socket = tokio::net::TcpStream::connect(&addresses[..]).await.map_err(unreachable)?;
        tcp::dial(config, name, socket).await
    }
}

/// Long enough to resend a lost datagram or two.
const QUIC_PATIENCE: Duration = Duration::from_secs(1);
