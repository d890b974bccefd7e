//! Running a guard between a host's streams and a server.

use std::pin::{Pin, pin};
use std::process::ExitStatus;
use std::task::{Poll, ready};
use std::time::Duration;
use std::{future, io};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

use super::peer::{Connected, News, Peer};
use super::process::GRACE;
use super::{CHUNK, until};
use crate::{Catalog, Config, Definition, Error, Guard, Notice, Secrets, Server, Unsent};

/// Where a running guard learns what is approved, and says what it withheld.
pub trait Operator {
    /// The catalog to put in force, if it may have changed. This is asked before each of the host's
    /// messages and twice a second, so it must be quick when there is no news.
    fn poll_approval(&mut self) -> impl Future<Output = Option<Catalog>> + Send;

    /// Keeps what was withheld for review. The host gets the shortened list only after that.
    fn keep(&mut self, withheld: Vec<Definition>) -> impl Future<Output = ()> + Send;

    /// Shows a notice.
    fn notify(&self, notice: Notice);
}

/// The host's side.
pub struct Host<R, W> {
    /// What it writes.
    pub input: R,
    /// What it reads.
    pub output: W,
}

/// How a guard ended.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// The server ended by itself.
    Exited(ExitStatus),
    /// The host left or asked to stop, and the server was stopped.
    Stopped,
    /// The server closed its output while the host was there, and was stopped.
    Silent,
}

struct Relay<R, W, O> {
    guard: Guard,
    operator: O,
    host_input: Option<R>,
    host_output: Outlet<W>,
    server_input: Option<Outlet<Box<dyn AsyncWrite + Send + Unpin>>>,
    server_output: Box<dyn AsyncRead + Send + Unpin>,
    peer: Peer,
    secrets: Secrets,
}

/// A writer that is flushed whenever all has been written.
struct Outlet<W> {
    writer: W,
    is_flushed: bool,
}

enum Cause {
    HostLeft,
    ServerLeft,
    Failed(Error),
}

/// Starts or reaches `server`, and relays between it and `host` until one ends or `stop` is ready.
///
/// A program shares our environment and standard error. It ends with the future, as does all that it started.
pub async fn relay(
    guard: Guard,
    server: &Server,
    config: &Config,
    host: Host<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    operator: impl Operator,
    stop: impl Future<Output = ()>,
) -> Result<Ending, Error> {
    let Connected { peer, input, output } = Peer::connect(server, config)?;
    let mut relay = Relay {
        guard,
        operator,
        host_input: Some(host.input),
        host_output: Outlet::new(host.output),
        server_input: Some(Outlet::new(input)),
        server_output: output,
        peer,
        secrets: config.secrets.clone(),
    };
    let mut stop = pin!(stop);
    let cause = tokio::select! {
        cause = relay.run() => cause,
        () = &mut stop => {
            // A server that ignores signals still ends with its input.
            relay.server_input = None;
            relay.peer.end(Duration::ZERO).await;
            return Ok(Ending::Stopped);
        }
    };
    tokio::select! {
        ending = relay.finish(cause) => ending,
        () = stop => Ok(Ending::Stopped),
    }
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin, O: Operator> Relay<R, W, O> {
    /// Each direction waits on its own, so neither can block the other.
    async fn run(&mut self) -> Cause {
        let mut from_host = vec![0; CHUNK];
        let mut from_server = vec![0; CHUNK];
        let mut ticks = interval(POLL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut host_left = None;
        let mut has_exited = false;
        loop {
            self.report().await;
            self.close_server_input_if_done();
            let patience =
                if self.guard.is_awaited() { LAST_ANSWERS } else { self.peer.last_words() };
            // What the server left in the pipe is read however slowly the host takes it.
            let drained = (has_exited && self.guard.wants_server()).then(|| Instant::now() + GRACE);
            let wants_host = self.guard.wants_host();
            let wants_server = self.guard.wants_server();
            let overdue = self.guard.poll_timeout().map(Instant::from_std);
            let Unsent { to_host, to_server } = self.guard.unsent();
            tokio::select! {
                len = read(self.host_input.as_mut(), &mut from_host), if wants_host => {
                    self.poll_approval().await;
                    self.guard.handle_host(&from_host[..len], now());
                    if len == 0 {
                        self.guard.handle_host_end(now());
                        self.host_input = None;
                        host_left = Some(Instant::now());
                    }
                }
                len = read(Some(&mut self.server_output), &mut from_server), if wants_server => {
                    if len == 0 {
                        return Cause::ServerLeft;
                    }
                    self.guard.handle_server(&from_server[..len], now());
                }
                written = write(Some(&mut self.host_output), to_host) => {
                    if written.is_err() {
                        return Cause::HostLeft;
                    }
                }
                written = write(self.server_input.as_mut(), to_server) => {
                    if written.is_err() {
                        return self.drain_deaf_server(&mut from_server).await;
                    }
                }
                news = self.peer.news(), if !has_exited => match news {
                    Ok(News::Exited) => has_exited = true,
                    Ok(News::Notice(notice)) => self.operator.notify(notice),
                    Err(error) => return Cause::Failed(error),
                },
                () = until(drained) => return Cause::ServerLeft,
                () = until(overdue) => self.guard.handle_timeout(now()),
                () = until(host_left.map(|at| at + patience)), if !has_exited => {
                    return Cause::HostLeft;
                }
                _ = ticks.tick(), if !has_exited => self.poll_approval().await,
            }
        }
    }

    /// The server has closed its input, so nothing new will be answered. It gets a moment to finish.
    async fn drain_deaf_server(&mut self, chunk: &mut [u8]) -> Cause {
        let drain = async {
            while self.guard.wants_server()
                && let len @ 1.. = read(Some(&mut self.server_output), chunk).await
            {
                self.guard.handle_server(&chunk[..len], now());
            }
        };
        let _ = timeout(GRACE, drain).await;
        Cause::ServerLeft
    }

    async fn finish(&mut self, cause: Cause) -> Result<Ending, Error> {
        self.server_input = None;
        let status = self.peer.end(GRACE).await;
        self.guard.handle_server_end(now());
        self.report().await;
        let flush = async {
            let to_host = self.guard.unsent().to_host;
            while !(to_host.is_empty() && self.host_output.is_flushed) {
                write(Some(&mut self.host_output), to_host).await?;
            }
            io::Result::Ok(())
        };
        // As in a pipe, the last answers wait for a host that is slow to read.
        let _ = flush.await;
        match (status, cause) {
            (_, Cause::Failed(error)) => Err(error),
            (Some(status), _) => Ok(Ending::Exited(status)),
            (None, Cause::ServerLeft) if self.host_input.is_some() => Ok(Ending::Silent),
            (None, _) => Ok(Ending::Stopped),
        }
    }

    /// The host's end of file goes to the server after all that came before it.
    fn close_server_input_if_done(&mut self) {
        let is_last = self.host_input.is_none() && !self.guard.is_holding();
        let to_server = self.guard.unsent().to_server;
        if is_last && to_server.is_empty() {
            self.server_input = None;
        }
        if self.server_input.is_none() {
            to_server.clear();
        }
    }

    async fn poll_approval(&mut self) {
        if let Some(approved) = self.operator.poll_approval().await {
            self.guard.handle_approval(approved);
        }
    }

    async fn report(&mut self) {
        let withheld = self.guard.take_withheld();
        if !withheld.is_empty() {
            self.operator.keep(withheld).await;
        }
        for notice in self.guard.take_notices() {
            self.operator.notify(self.secrets.hide_in_notice(notice));
        }
    }
}

impl<W> Outlet<W> {
    fn new(writer: W) -> Self {
        Self { writer, is_flushed: true }
    }
}

/// An error counts as the end. Without a reader, it waits for ever.
async fn read(reader: Option<&mut (impl AsyncRead + Unpin)>, chunk: &mut [u8]) -> usize {
    match reader {
        Some(reader) => reader.read(chunk).await.unwrap_or(0),
        None => future::pending().await,
    }
}

/// One write or flush. With nothing to do, it waits for ever. Dropping it loses nothing.
async fn write(
    outlet: Option<&mut Outlet<impl AsyncWrite + Unpin>>,
    unsent: &mut BytesMut,
) -> io::Result<()> {
    let Some(outlet) = outlet else { return future::pending().await };
    future::poll_fn(|context| {
        let writer = Pin::new(&mut outlet.writer);
        if !unsent.is_empty() {
            let len = ready!(writer.poll_write(context, unsent))?;
            unsent.advance(len);
            outlet.is_flushed = false;
            return Poll::Ready(if len == 0 {
                Err(io::ErrorKind::WriteZero.into())
            } else {
                Ok(())
            });
        }
        if outlet.is_flushed {
            return Poll::Pending;
        }
        ready!(writer.poll_flush(context))?;
        outlet.is_flushed = true;
        Poll::Ready(Ok(()))
    })
    .await
}

fn now() -> std::time::Instant {
    Instant::now().into_std()
}

const POLL: Duration = Duration::from_millis(500);
/// How long a server may run on after the host's end of file, if it owes answers.
const LAST_ANSWERS: Duration = Duration::from_secs(10);
