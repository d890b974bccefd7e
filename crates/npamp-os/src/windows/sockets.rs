//! Two sockets that are connected to each other, over loopback.

use std::io;
pub(crate) use std::net::TcpStream as Stream;
use std::net::{Ipv4Addr, TcpListener};
use std::os::windows::io::AsRawSocket;

pub(crate) fn pair() -> io::Result<(Stream, Stream)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let one = Stream::connect(listener.local_addr()?)?;
    one.set_nodelay(true)?;
    loop {
        // Another program may have connected first.
        let (other, address) = listener.accept()?;
        if address == one.local_addr()? {
            return Ok((one, other));
        }
    }
}

pub(crate) fn number(stream: &Stream) -> i64 {
    stream.as_raw_socket().cast_signed()
}
