//! Waking another program's event loop.

use std::io::{self, Read, Write};

use crate::platform::sockets::{self, Stream};

/// A socket that becomes readable when it is rung. No method blocks.
///
/// It owns both ends, so a late ring can never raise SIGPIPE.
#[derive(Debug)]
pub struct Bell {
    clapper: Stream,
    ear: Stream,
}

impl Bell {
    /// One that has not been rung.
    pub fn new() -> io::Result<Self> {
        let (clapper, ear) = sockets::pair()?;
        clapper.set_nonblocking(true)?;
        ear.set_nonblocking(true)?;
        Ok(Self { clapper, ear })
    }

    /// What to wait on.
    pub fn descriptor(&self) -> i64 {
        sockets::number(&self.ear)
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
