//! What an operator asks of a running process, on tokio.

use std::io;
use std::task::Poll;

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

/// One kind of request. From when it is made, such a request no longer ends the process.
#[derive(Debug)]
pub struct Requests(Option<Events>);

#[derive(Debug)]
struct Events {
    interrupt: CtrlC,
    stop: CtrlBreak,
    close: CtrlClose,
}

impl Requests {
    /// To stop: Ctrl-C, Ctrl-Break, and the closing of the console.
    pub fn to_stop() -> io::Result<Self> {
        Ok(Self(Some(Events { interrupt: ctrl_c()?, stop: ctrl_break()?, close: ctrl_close()? })))
    }

    /// To reload, which Windows has no signal for.
    pub fn to_reload() -> io::Result<Self> {
        Ok(Self(None))
    }

    /// Waits for the next.
    pub async fn next(&mut self) {
        std::future::poll_fn(|context| {
            let Some(Events { interrupt, stop, close }) = &mut self.0 else { return Poll::Pending };
            let has_come = interrupt.poll_recv(context).is_ready()
                || stop.poll_recv(context).is_ready()
                || close.poll_recv(context).is_ready();
            if has_come { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }
}
