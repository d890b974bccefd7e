//! Waking another program's event loop.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

/// A socket that becomes readable when it is rung. No method blocks.
///
/// It owns both ends, so a late ring can never raise SIGPIPE.
#[derive(Debug)]
pub struct Bell {
    clapper: UnixStream,
    ear: UnixStream,
}

impl Bell {
    /// One that has not been rung.
    pub fn new() -> io::Result<Self> {
        let (clapper, ear) = UnixStream::pair()?;
        clapper.set_nonblocking(true)?;
        ear.set_nonblocking(true)?;
        Ok(Self { clapper, ear })
    }

    /// What to wait on.
    pub fn descriptor(&self) -> i64 {
        self.ear.as_raw_fd().into()
    }

    /// Makes it readable. If the socket is full, it is so already.
    pub fn ring(&self) {
        let _ = (&self.clapper).write(&[0]);
    }

    /// Forgets every ring so far.
    pub fn silence(&self) {
        while (&self.ear).read(&mut [0; 512]).is_ok_and(|len| len > 0) {}
    }
}
