//! MCP servers: capturing their tools, and holding them to a pin, which may be approved anew meanwhile.

pub use npamp_mcp::{Ending, Error, Flaw, Header, Host, Notice, Server, Variable};

pub use crate::capture::capture;
use npamp_cc_doc::Mapping;
use npamp_map_mcp_tools::McpTools;
use npamp_mcp::{Catalog, Guard, Operator};
use npamp_os::Stamp;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{Project, Result, Warning, capture};

/// Starts the stdio server `argv`, and relays between it and `host`, holding it to the pin `name`.
///
/// The host sees only approved tools and instructions, and can call no other tool. A new approval
/// takes effect at once. It runs until either side ends or `stop` is ready; the server, and all that
/// it started, ends with it. Nothing is started unless the pin loads.
pub async fn guard(
    project: &Project,
    name: &str,
    argv: &[String],
    host: Host<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    stop: impl Future<Output = ()>,
) -> Result<Ending> {
    let approvals = Approvals { project, name, stamps: stamps(project), has_failed: false };
    let approved = approvals.load().await?;
    let config = capture::config(project.settings());
    let guard = Guard::new(name, approved, &config, std::process::id());
    Ok(npamp_mcp::relay(guard, argv, &config, host, approvals, stop).await?)
}

struct Approvals<'a> {
    project: &'a Project,
    name: &'a str,
    /// Taken before the last load, so that a change during it is not missed.
    stamps: [Option<Stamp>; 2],
    /// Each poll then loads again: `approve` changes `pinned/` after the files that are stamped.
    has_failed: bool,
}

impl Approvals<'_> {
    async fn load(&self) -> Result<Catalog> {
        let pinned = self.project.load(self.name).await?;
        if pinned.mapping() != McpTools.name() {
            let mapping = pinned.mapping().into();
            return Err(Error::Mapping { pin: self.name.into(), mapping }.into());
        }
        Ok(Catalog::read(pinned.main())?)
    }
}

impl Operator for Approvals<'_> {
    async fn poll_approval(&mut self) -> Option<Catalog> {
        let stamps = stamps(self.project);
        if stamps == self.stamps && !self.has_failed {
            return None;
        }
        self.stamps = stamps;
        let error = match self.load().await {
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

    fn notify(&self, notice: Notice) {
        self.project.settings().events.warn(Warning::Mcp(notice));
    }
}

/// Two `stat` calls, which cost less than handing them to another thread would.
fn stamps(project: &Project) -> [Option<Stamp>; 2] {
    project.records().map(|path| Stamp::of(&path))
}
