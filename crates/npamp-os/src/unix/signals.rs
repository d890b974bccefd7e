//! What an operator asks of a running process, on tokio.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// One kind of request. From when it is made, such a request no longer ends the process.
#[derive(Debug)]
pub struct Requests(Vec<Signal>);

impl Requests {
    /// To stop: SIGTERM and SIGINT.
    pub fn to_stop() -> io::Result<Self> {
        Ok(Self(vec![signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    /// To reload, or else that the terminal has gone: SIGHUP.
    pub fn to_reload() -> io::Result<Self> {
        Ok(Self(vec![signal(SignalKind::hangup())?]))
    }

    /// Waits for the next.
    pub async fn next(&mut self) {
        std::future::poll_fn(|context| {
            let has_come = self.0.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
            if has_come { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
        })
        .await
    }
}
