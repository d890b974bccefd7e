//! Processes, sockets and the clock.

mod http;
mod process;
mod relay;
mod stdio;

use bytes::Bytes;
use tokio::time::{Instant, sleep_until};

use self::process::Program;
pub use self::relay::{Ending, Host, Operator, relay};
use crate::{Config, Error, Notice, Server, environment};

/// The octets of `tools.json` for what `server` offers now. The same catalog gives the same octets.
///
/// A program and all that it started end with the future, even if that is dropped or we are killed.
pub async fn capture(
    server: &Server,
    config: &Config,
    notify: impl Fn(Notice) + Sync,
) -> Result<Bytes, Error> {
    let deadline = Instant::now() + config.timeout.min(Config::LONGEST);
    let notify = |notice| notify(config.secrets.hide_in_notice(notice));
    let job = Job { config, deadline, notify: &notify };
    let octets = match server {
        Server::Command { argv, dir, variables } => {
            let environment = environment::with(variables)?;
            let program = Program { argv, dir: dir.as_deref(), environment: Some(&environment) };
            stdio::capture(program, job).await
        }
        Server::Url { url, headers } => http::capture(url, headers, job).await,
    };
    octets.map(Bytes::from).map_err(|error| config.secrets.hide_in_error(error))
}

#[derive(Clone, Copy)]
struct Job<'a> {
    config: &'a Config,
    deadline: Instant,
    notify: &'a (dyn Fn(Notice) + Sync),
}

/// Without a deadline, it waits for ever.
async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// What one read takes, which is as much as a pipe holds.
const CHUNK: usize = 64 << 10;
