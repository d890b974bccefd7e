//! The octets between a stream and a link.

use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::transport::Stream;

pub(super) struct Socket {
    stream: Box<dyn Stream>,
    pub(super) input: BytesMut,
    output: Bytes,
    flushed: bool,
}

impl Socket {
    pub(super) fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, input: BytesMut::new(), output: Bytes::new(), flushed: true }
    }

    /// Appends to `input`. An idle association holds no buffer.
    pub(super) fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        self.input.reserve(READ_LEN);
        let read = pin!(self.stream.read_buf(&mut self.input)).poll(cx);
        if read.is_pending() && self.input.is_empty() {
            self.input = BytesMut::new();
        }
        read
    }

    pub(super) fn queue(&mut self, output: Vec<u8>) {
        (self.output, self.flushed) = (output.into(), false);
    }

    /// Ready once what was queued is with the operating system.
    ///
    /// A failure only discards it. Reading then finds the failure, after the peer's last words.
    pub(super) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while !self.output.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.output)) {
                Ok(len @ 1..) => self.output.advance(len),
                _ => break,
            }
        }
        self.output = Bytes::new();
        if !self.flushed {
            let _ = ready!(Pin::new(&mut self.stream).poll_flush(cx));
            self.flushed = true;
        }
        Poll::Ready(())
    }

    /// Writes `last`. With `linger`, it waits for the peer to hang up, because closing on unread
    /// input would reset the connection and could discard those octets.
    pub(super) async fn finish(mut self, last: Option<Vec<u8>>, linger: bool) {
        let finished = async {
            self.stream.write_all_buf(&mut self.output).await?;
            self.stream.write_all(&last.unwrap_or_default()).await?;
            self.stream.shutdown().await?;
            if linger {
                tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await?;
            }
            io::Result::Ok(())
        };
        let _ = tokio::time::timeout(LINGER, finished).await;
    }
}

const READ_LEN: usize = 32 << 10;
const LINGER: Duration = Duration::from_secs(1);
