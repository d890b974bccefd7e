//! TLS 1.3 over TCP.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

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

/// Reads in large pieces, since rustls asks for 4 KiB at a time. Unlike tokio's `BufReader`, it
/// holds no buffer while it waits, which is what keeps an idle association small.
pub(super) struct Buffered {
    socket: TcpStream,
    buffer: Vec<u8>,
    taken: usize,
}

impl Buffered {
    pub(super) fn new(socket: TcpStream) -> Self {
        Self { socket, buffer: Vec::new(), taken: 0 }
    }
}

impl AsyncRead for Buffered {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { socket, buffer, taken } = self.get_mut();
        if *taken == buffer.len() {
            *taken = 0;
            buffer.clear();
            let mut read = socket.poll_read_ready(cx)?;
            if read.is_ready() {
                buffer.reserve(READ_LEN);
                read = pin!(socket.read_buf(buffer)).poll(cx)?.map(drop);
            }
            if read.is_pending() {
                *buffer = Vec::new();
                return Poll::Pending;
            }
        }
        let len = out.remaining().min(buffer.len() - *taken);
        out.put_slice(&buffer[*taken..][..len]);
        *taken += len;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Buffered {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        octets: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, octets)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}

const READ_LEN: usize = 96 << 10;
