//! A capture from a program.

use std::process::Stdio;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{Instant, sleep_until, timeout};

use super::process::{GRACE, Process, Program, Started};
use super::{CHUNK, Job, until};
use crate::capture::{Capture, Opening};
use crate::framing::{Line, Lines};
use crate::{Error, Secrets};

enum Ending {
    Captured(Vec<u8>),
    Closed,
    Late,
}

pub(super) async fn capture(program: Program<'_>, job: Job<'_>) -> Result<Vec<u8>, Error> {
    match attempt(program, Opening::Probe, job).await {
        // Servers on early SDKs exit at a request that they do not know.
        Err(Error::Ended { method, .. }) if method != crate::protocol::LIST => {
            attempt(program, Opening::Handshake, job).await
        }
        outcome => outcome,
    }
}

async fn attempt(program: Program<'_>, opening: Opening, job: Job<'_>) -> Result<Vec<u8>, Error> {
    let Started { mut process, input, output } =
        Process::start(program, job.config, Stdio::piped())?;
    let stderr = process.child.stderr.take().expect("it is piped");
    let log = tokio::spawn(read_log(stderr, job.config.secrets.clone()));
    let mut capture = Capture::new(opening, job.config.max_size);
    let ending = converse(&mut capture, &mut process, input, output, job).await;
    let is_orderly = matches!(ending, Ok(Ending::Captured(_) | Ending::Closed));
    let status = process.end(if is_orderly { GRACE } else { Duration::ZERO }).await;
    let stderr = async { timeout(GRACE, log).await.ok().and_then(Result::ok).unwrap_or_default() };
    let method = capture.awaited();
    match ending? {
        Ending::Captured(octets) => Ok(octets),
        Ending::Late => {
            Err(Error::Timeout { method, limit: job.config.timeout, stderr: stderr.await })
        }
        Ending::Closed => Err(Error::Ended {
            method,
            status: status.map_or_else(|| "it closed its output".into(), |it| it.to_string()),
            stderr: stderr.await,
            has_spoken: capture.has_spoken(),
        }),
    }
}

async fn converse(
    capture: &mut Capture,
    process: &mut Process,
    mut input: ChildStdin,
    mut output: ChildStdout,
    job: Job<'_>,
) -> Result<Ending, Error> {
    let mut lines = Lines::new(job.config.max_size);
    let mut chunk = vec![0; CHUNK];
    let mut unsent = BytesMut::new();
    let mut probe_deadline = Some(Instant::now() + PROBE_TIME.min(job.config.timeout / 2));
    // What the server started may keep its output open.
    let mut drain_deadline = None;
    loop {
        while let Some(outgoing) = capture.poll_send() {
            unsent.extend_from_slice(format!("{}\n", outgoing.text).as_bytes());
        }
        tokio::select! {
            read = output.read(&mut chunk) => {
                let len = read.unwrap_or(0);
                capture.handle_received(len)?;
                let complete = if len == 0 { vec![lines.take()] } else { lines.push(&chunk[..len]) };
                if let Some(octets) = feed(capture, complete, job)? {
                    return Ok(Ending::Captured(octets));
                }
                if len == 0 {
                    return Ok(Ending::Closed);
                }
            }
            written = input.write_buf(&mut unsent), if !unsent.is_empty() => {
                if written.is_err() {
                    unsent.clear();
                }
            }
            _ = process.child.wait(), if drain_deadline.is_none() => {
                drain_deadline = Some(Instant::now() + GRACE);
            }
            () = until(drain_deadline) => return Ok(Ending::Closed),
            () = until(probe_deadline) => {
                probe_deadline = None;
                capture.fall_back();
            }
            () = sleep_until(job.deadline) => return Ok(Ending::Late),
        }
    }
}

fn feed(capture: &mut Capture, lines: Vec<Line>, job: Job<'_>) -> Result<Option<Vec<u8>>, Error> {
    for line in lines {
        let Line::Whole(line) = line else {
            return Err(Error::TooLarge { limit: job.config.max_size });
        };
        capture.handle_message(&line)?;
        capture.take_notices().into_iter().for_each(job.notify);
        if let Some(octets) = capture.poll_catalog() {
            return Ok(Some(octets));
        }
    }
    Ok(None)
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
const MAX_LOG_LEN: usize = 400;
