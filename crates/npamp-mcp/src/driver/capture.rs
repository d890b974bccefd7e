//! Running a capture in each era that a server speaks, over its pipes or over HTTP.

use std::process::Stdio;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{Instant, sleep_until, timeout};

use super::endpoint::Endpoint;
use super::process::{GRACE, Process, Program, Started};
use super::remote::{Heard, Remote};
use super::{CHUNK, until};
use crate::capture::{Capture, Opening, Progress};
use crate::framing::{Line, Lines};
use crate::protocol::MODERN;
use crate::{Catalog, Config, Error, Notice, Secrets, Server, environment};

/// What `server` defines now, for a host with every capability.
///
/// A program and all that it started end with the future, even if that is dropped or we are killed.
pub async fn capture(
    server: &Server,
    config: &Config,
    notify: impl Fn(Notice) + Sync,
) -> Result<Catalog, Error> {
    let deadline = Instant::now() + config.timeout.min(Config::LONGEST);
    let notify = |notice| notify(config.secrets.hide_in_notice(notice));
    let job = Job { server, config, deadline, greeting_deadline: deadline, notify: &notify };
    job.every_era().await.map_err(|error| config.secrets.hide_in_error(error))
}

#[derive(Clone, Copy)]
struct Job<'a> {
    server: &'a Server,
    config: &'a Config,
    deadline: Instant,
    greeting_deadline: Instant,
    notify: &'a (dyn Fn(Notice) + Sync),
}

/// One connection's capture, with its timers.
struct Attempt<'a> {
    job: Job<'a>,
    capture: Capture,
    /// When a listing that is whole will count.
    settled_at: Option<Instant>,
}

enum Ending {
    Captured(Catalog),
    Closed,
    Late,
}

impl<'a> Job<'a> {
    /// A connection keeps to the era that it began in, so each era has its own.
    async fn every_era(self) -> Result<Catalog, Error> {
        let started = Instant::now();
        let mut first = self.attempt(Opening::Probe);
        let mut catalog = match first.run().await {
            // Servers on early SDKs exit at a request that they do not know.
            Err(Error::Ended { .. }) if first.capture.revision().is_none() => {
                return self.attempt(Opening::Handshake).run().await;
            }
            outcome => outcome?,
        };
        if first.capture.revision() != Some(MODERN) {
            return Ok(catalog);
        }
        let greeting_deadline =
            self.deadline.min(Instant::now() + 2 * started.elapsed() + PROBE_TIME);
        let mut earlier = Self { greeting_deadline, ..self }.attempt(Opening::Handshake);
        match earlier.run().await {
            Ok(era) => catalog.add_era(era),
            Err(_) if earlier.capture.revision().is_none() => {}
            Err(error) => return Err(error),
        }
        Ok(catalog)
    }

    fn attempt(self, opening: Opening) -> Attempt<'a> {
        Attempt {
            job: self,
            capture: Capture::new(opening, self.config.max_size),
            settled_at: None,
        }
    }
}

impl Attempt<'_> {
    async fn run(&mut self) -> Result<Catalog, Error> {
        match self.job.server {
            Server::Command { argv, dir, variables } => {
                let environment = environment::with(variables)?;
                self.run_program(Program {
                    argv,
                    dir: dir.as_deref(),
                    environment: Some(&environment),
                })
                .await
            }
            Server::Url { url, headers } => {
                let mut remote = Remote::start(Endpoint::new(url, headers, self.job.config)?);
                let outcome = self.converse_remotely(&mut remote).await;
                remote.link.end().await;
                outcome
            }
        }
    }

    async fn run_program(&mut self, program: Program<'_>) -> Result<Catalog, Error> {
        let config = self.job.config;
        let Started { mut process, input, output } =
            Process::start(program, config, Stdio::piped())?;
        let stderr = process.child.stderr.take().expect("it is piped");
        let log = tokio::spawn(read_log(stderr, config.secrets.clone()));
        let ending = self.converse(&mut process, input, output).await;
        let is_orderly = matches!(ending, Ok(Ending::Captured(_) | Ending::Closed));
        let status = process.end(if is_orderly { GRACE } else { Duration::ZERO }).await;
        let stderr =
            async { timeout(GRACE, log).await.ok().and_then(Result::ok).unwrap_or_default() };
        match ending? {
            Ending::Captured(catalog) => Ok(catalog),
            Ending::Late => Err(self.late(stderr.await)),
            Ending::Closed => Err(Error::Ended {
                method: self.capture.awaited(),
                status: status.map_or_else(|| "it closed its output".into(), |it| it.to_string()),
                stderr: stderr.await,
                has_spoken: self.capture.has_spoken(),
            }),
        }
    }

    async fn converse(
        &mut self,
        process: &mut Process,
        mut input: ChildStdin,
        mut output: ChildStdout,
    ) -> Result<Ending, Error> {
        let config = self.job.config;
        let mut lines = Lines::new(config.max_size);
        let mut chunk = vec![0; CHUNK];
        let mut unsent = BytesMut::new();
        let mut probe_deadline = Some(Instant::now() + PROBE_TIME.min(config.timeout / 2));
        // What the server started may keep its output open.
        let mut drain_deadline = None;
        loop {
            if let Some(catalog) = self.poll_catalog() {
                return Ok(Ending::Captured(catalog));
            }
            while let Some(message) = self.capture.poll_send() {
                unsent.extend_from_slice(format!("{message}\n").as_bytes());
            }
            tokio::select! {
                read = output.read(&mut chunk) => {
                    let len = read.unwrap_or(0);
                    self.capture.handle_received(len)?;
                    if len == 0 {
                        self.feed(vec![lines.take()])?;
                        return Ok(self.closed());
                    }
                    self.feed(lines.push(&chunk[..len]))?;
                }
                written = input.write_buf(&mut unsent), if !unsent.is_empty() => {
                    if written.is_err() {
                        unsent.clear();
                    }
                }
                exit = process.wait(), if drain_deadline.is_none() => {
                    exit?;
                    drain_deadline = Some(Instant::now() + GRACE);
                }
                () = until(drain_deadline) => return Ok(self.closed()),
                () = until(probe_deadline) => {
                    probe_deadline = None;
                    self.capture.fall_back();
                }
                () = until(self.settled_at) => {}
                () = sleep_until(self.deadline()) => return Ok(Ending::Late),
            }
        }
    }

    async fn converse_remotely(&mut self, remote: &mut Remote) -> Result<Catalog, Error> {
        let mut unsent = None;
        loop {
            if let Some(catalog) = self.poll_catalog() {
                return Ok(catalog);
            }
            unsent = unsent.or_else(|| self.capture.poll_send());
            tokio::select! {
                Ok(slot) = remote.to_server.reserve(), if unsent.is_some() => {
                    slot.send(unsent.take().unwrap_or_default().into());
                }
                Some(heard) = remote.from_server.recv() => match heard {
                    Heard::Message(octets) => {
                        self.capture.handle_received(octets.len())?;
                        self.capture.handle_message(&octets)?;
                    }
                    Heard::Failure { id: Some(id), cause, body } => {
                        self.capture.handle_failure(&id, cause, &body)?;
                    }
                    Heard::Failure { id: None, cause, .. } => return Err(cause),
                },
                () = until(self.settled_at) => {}
                // A connection that never opens fails as such first.
                () = sleep_until(self.deadline() + npamp_http::GRACE) => return Err(self.late(String::new())),
            }
        }
    }

    fn feed(&mut self, lines: Vec<Line>) -> Result<(), Error> {
        for line in lines {
            let Line::Whole(line) = line else {
                return Err(Error::TooLarge { limit: self.job.config.max_size });
            };
            self.capture.handle_message(&line)?;
        }
        Ok(())
    }

    fn poll_catalog(&mut self) -> Option<Catalog> {
        self.capture.take_notices().into_iter().for_each(self.job.notify);
        match self.capture.progress() {
            Progress::Done(catalog) => Some(catalog.clone()),
            Progress::Settling(catalog) => {
                let now = Instant::now();
                (*self.settled_at.get_or_insert(now + SETTLING_TIME) <= now)
                    .then(|| catalog.clone())
            }
            Progress::Waiting => {
                self.settled_at = None;
                None
            }
        }
    }

    fn closed(&mut self) -> Ending {
        self.settled_at = Some(Instant::now());
        self.poll_catalog().map_or(Ending::Closed, Ending::Captured)
    }

    fn deadline(&self) -> Instant {
        if self.capture.revision().is_some() {
            self.job.deadline
        } else {
            self.job.greeting_deadline
        }
    }

    fn late(&self, stderr: String) -> Error {
        Error::Timeout { method: self.capture.awaited(), limit: self.job.config.timeout, stderr }
    }
}

/// Keeps the pipe from filling, and gives the end of what came.
///
/// It reads by lines, so that a secret which is written in pieces is seen whole.
async fn read_log(stderr: ChildStderr, secrets: Secrets) -> String {
    let mut stderr = BufReader::new(stderr);
    let mut line = Vec::new();
    let mut tail = Vec::new();
    while let Ok(1..) = (&mut stderr).take(CHUNK as u64).read_until(b'\n', &mut line).await {
        let text = secrets.hide(&String::from_utf8_lossy(&std::mem::take(&mut line)));
        tracing::debug!("the MCP server logs: {text:?}");
        tail.extend_from_slice(text.as_bytes());
        tail.drain(..tail.len().saturating_sub(MAX_LOG_LEN));
    }
    String::from_utf8_lossy(&tail).trim().into()
}

/// How long a server may ignore `server/discover` before it gets `initialize` as well.
const PROBE_TIME: Duration = Duration::from_secs(2);
/// Servers add tools once they know the host. What comes later is left for the guard to find.
const SETTLING_TIME: Duration = Duration::from_millis(300);
const MAX_LOG_LEN: usize = 400;
