//! The server behind a guard, as two pipes of lines. For a remote one, tasks stand at their other end.

use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream, duplex,
};
use tokio::sync::mpsc;

use super::CHUNK;
use super::endpoint::Endpoint;
use super::process::{Process, Program, Started};
use super::remote::{Heard, Link, Remote};
use crate::message::{self, Id};
use crate::{Config, Error, Notice, Server, protocol};

pub(super) struct Connected {
    pub(super) peer: Peer,
    pub(super) input: Box<dyn AsyncWrite + Send + Unpin>,
    pub(super) output: Box<dyn AsyncRead + Send + Unpin>,
}

pub(super) enum Peer {
    Program(Box<Process>),
    Remote { link: Link, notices: mpsc::Receiver<Notice> },
}

pub(super) enum News {
    Exited,
    Notice(Notice),
}

impl Peer {
    pub(super) fn connect(server: &Server, config: &Config) -> Result<Connected, Error> {
        match server {
            Server::Command { argv, dir, .. } => {
                // The host chose the guard's environment for this server.
                let program = Program { argv, dir: dir.as_deref(), environment: None };
                let Started { process, input, output } =
                    Process::start(program, config, Stdio::inherit())?;
                Ok(Connected {
                    peer: Self::Program(Box::new(process)),
                    input: Box::new(input),
                    output: Box::new(output),
                })
            }
            Server::Url { url, headers } => {
                let Remote { to_server, from_server, mut link } =
                    Remote::start(Endpoint::new(url, headers, config)?);
                let ((input, posted), (received, output)) = (duplex(CHUNK), duplex(CHUNK));
                let (notify, notices) = mpsc::channel(1);
                link.tasks.spawn(post_lines(posted, to_server));
                link.tasks.spawn(write_lines(from_server, received, notify));
                Ok(Connected {
                    peer: Self::Remote { link, notices },
                    input: Box::new(input),
                    output: Box::new(output),
                })
            }
        }
    }

    pub(super) async fn news(&mut self) -> Result<News, Error> {
        match self {
            Self::Program(process) => {
                process.wait().await?;
                // What it started may hold its output open.
                process.kill_group();
                Ok(News::Exited)
            }
            Self::Remote { notices, .. } => {
                Ok(notices.recv().await.map_or(News::Exited, News::Notice))
            }
        }
    }

    /// How long it may run on after the host's end of file, if it owes no answers.
    pub(super) fn last_words(&self) -> Duration {
        match self {
            Self::Program(_) => Duration::from_secs(1),
            Self::Remote { .. } => Duration::from_millis(100),
        }
    }

    /// Gives a program's status, if it ended by itself within `patience`.
    pub(super) async fn end(&mut self, patience: Duration) -> Option<ExitStatus> {
        match self {
            Self::Program(process) => process.end(patience).await,
            Self::Remote { link, .. } => {
                link.end().await;
                None
            }
        }
    }
}

/// The guard bounds each line.
async fn post_lines(lines: DuplexStream, to_server: mpsc::Sender<Vec<u8>>) {
    let mut lines = BufReader::with_capacity(CHUNK, lines).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let _ = to_server.send(line).await;
    }
}

async fn write_lines(
    mut from_server: mpsc::Receiver<Heard>,
    mut lines: DuplexStream,
    notify: mpsc::Sender<Notice>,
) {
    let mut last_failure = String::new();
    while let Some(heard) = from_server.recv().await {
        let mut line = match heard {
            Heard::Message(octets) => octets,
            Heard::Failure { id, cause, body } => {
                let words = in_words(&cause);
                if words != last_failure {
                    let _ = notify.send(Notice::Remote(words.clone())).await;
                }
                last_failure = words;
                let Some(id) = id else { continue };
                error_reply(&id, &last_failure, &body).into()
            }
        };
        // In JSON, either can only be white space.
        line.iter_mut()
            .filter(|octet| matches!(octet, b'\r' | b'\n'))
            .for_each(|octet| *octet = b' ');
        line.push(b'\n');
        if lines.write_all(&line).await.is_err() {
            return;
        }
    }
}

fn in_words(cause: &Error) -> String {
    match cause {
        Error::Login { .. } => {
            format!("{cause}; the user can log in with `npamp mcp login` and the server's name")
        }
        _ => cause.to_string(),
    }
}

/// The server's own error, if the body has one: a host tells the revisions apart by it.
fn error_reply(id: &Id, words: &str, body: &[u8]) -> String {
    let own = message::parse(body).ok().and_then(|json| json.get("error"));
    match own.filter(|error| protocol::error_code(*error) != 0) {
        Some(error) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#),
        None => protocol::error(Some(id), protocol::INTERNAL_ERROR, &format!("npamp: {words}")),
    }
}
