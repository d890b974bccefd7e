//! TLS 1.3 over TCP.

use std::io;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::buffered::Buffered;
use super::{Connection, Transport};
use crate::ConnectError;

pub(super) async fn dial(
    config: rustls::ClientConfig,
    name: ServerName<'static>,
    socket: TcpStream,
) -> Result<Connection, ConnectError> {
    let connecting =
        TlsConnector::from(Arc::new(config))
            .connect_with(name, prepare(socket)?, |tls| tls.set_buffer_limit(None));
    let stream = connecting.await.map_err(failed)?;
    let alpn = stream.get_ref().1.alpn_protocol().map(<[u8]>::to_vec);
    Connection::new(stream, Transport::Tcp, alpn.as_deref())
}

pub(crate) async fn accept(
    config: Arc<rustls::ServerConfig>,
    socket: TcpStream,
) -> Result<Connection, ConnectError> {
    // A link hands over one bounded batch at a time, and each should take one write.
    let accepting =
        TlsAcceptor::from(config).accept_with(prepare(socket)?, |tls| tls.set_buffer_limit(None));
    let stream = accepting.await.map_err(failed)?;
    let alpn = stream.get_ref().1.alpn_protocol().map(<[u8]>::to_vec);
    Connection::new(stream, Transport::Tcp, alpn.as_deref())
}

fn prepare(socket: TcpStream) -> Result<Buffered, ConnectError> {
    socket.set_nodelay(true).map_err(failed)?;
    Ok(Buffered::new(socket))
}

fn failed(error: io::Error) -> ConnectError {
    use rustls::Error::{AlertReceived, NoApplicationProtocol};
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(
            NoApplicationProtocol | AlertReceived(rustls::AlertDescription::NoApplicationProtocol),
        ) => ConnectError::Generation,
        _ => ConnectError::Tls(error),
    }
}
