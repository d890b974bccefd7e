//! Two sockets that are connected to each other.

use std::io;
use std::os::fd::AsRawFd;
pub(crate) use std::os::unix::net::UnixStream as Stream;

pub(crate) fn pair() -> io::Result<(Stream, Stream)> {
    Stream::pair()
}

pub(crate) fn number(stream: &Stream) -> i64 {
    stream.as_raw_fd().into()
}
