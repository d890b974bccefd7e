use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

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
