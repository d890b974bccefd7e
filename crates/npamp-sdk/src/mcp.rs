//! MCP servers: capturing their definitions, logging in, and holding them to a pin, which may be approved anew meanwhile.

use npamp_mcp::{Catalog, Definition, Guard, Operator};
pub use npamp_mcp::{Ending, Error, Flaw, Header, Host, Notice, Registration, Server, Variable};
use npamp_os::Stamp;
use tokio::io::{AsyncRead, AsyncWrite};

pub use crate::capture::capture;
use crate::project::Sighting;
use crate::secret::Secret;
use crate::{Project, Result, Settings, Url, Warning, capture};

/// Starts the stdio server `argv`, and relays between it and `host`, holding it to the pin `name`.
///
/// The host sees only approved definitions, and can call no other tool. A new approval takes effect
/// at once. It runs until either side ends or `stop` is ready; the server, and all that it started,
/// ends with it. Nothing is started unless the pin loads.
pub async fn guard(
    project: &Project,
    name: &str,
    argv: &[String],
    host: Host<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    stop: impl Future<Output = ()>,
) -> Result<Ending> {
    guard_server(project, name, &Server::command(argv.to_vec(), None), host, stop).await
}

/// As [`guard`], for a server that may be remote. A program gets this process's environment.
pub async fn guard_server(
    project: &Project,
    name: &str,
    server: &Server,
    host: Host<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    stop: impl Future<Output = ()>,
) -> Result<Ending> {
    let secrets = Secret::inherited().chain(capture::secrets_of(server)).collect();
    let mut approvals = Approvals { project, name, secrets, stamps: Vec::new(), has_failed: false };
    approvals.stamps = approvals.stamp();
    let approved = project.catalog(name).await?;
    let mut config = capture::config(project.settings());
    config.secrets = approvals.secrets.iter().map(|secret| secret.value.clone()).collect();
    let guard = Guard::new(name, approved, &config, std::process::id());
    Ok(npamp_mcp::relay(guard, server, &config, host, approvals, stop).await?)
}

/// Has the user authorize npamp for the server at `url`. `browse` is given the page to open.
///
/// The tokens stay in the home. Each capture and guard of that very URL then uses and refreshes them.
pub async fn login(
    url: &Url,
    registration: &Registration,
    settings: &Settings,
    browse: impl FnOnce(&Url),
) -> Result<()> {
    Ok(npamp_mcp::login(url, registration, &capture::config(settings), browse).await?)
}

struct Approvals<'a> {
    project: &'a Project,
    name: &'a str,
    /// Those that the server is given.
    secrets: Vec<Secret>,
    /// Taken before the last load, so that a change during it is not missed.
    stamps: Vec<Option<Stamp>>,
    /// Each poll then loads again, since `sync` changes no file that is stamped.
    has_failed: bool,
}

impl Approvals<'_> {
    /// Three `stat` calls, which cost less than handing them to another thread would.
    fn stamp(&self) -> Vec<Option<Stamp>> {
        self.project.records().map(|path| Stamp::of(&path)).collect()
    }
}

impl Operator for Approvals<'_> {
    async fn poll_approval(&mut self) -> Option<Catalog> {
        let stamps = self.stamp();
        if stamps == self.stamps && !self.has_failed {
            return None;
        }
        self.stamps = stamps;
        let error = match self.project.catalog(self.name).await {
            Ok(approved) => {
                self.has_failed = false;
                return Some(approved);
            }
            Err(error) => error,
        };
        if !self.has_failed {
            self.notify(Notice::Unloadable(error.to_string()));
        }
        self.has_failed = true;
        // The approval may have been withdrawn.
        Some(Catalog::default())
    }

    async fn keep(&mut self, withheld: Vec<Definition>) {
        let withheld =
            withheld.into_iter().filter_map(|it| Sighting::now(it, &self.secrets)).collect();
        if let Err(error) = self.project.keep_withheld(self.name, withheld).await {
            self.notify(Notice::Unkept(error.to_string()));
        }
    }

    fn notify(&self, notice: Notice) {
        self.project.settings().events.warn(Warning::Mcp(notice));
    }
}
