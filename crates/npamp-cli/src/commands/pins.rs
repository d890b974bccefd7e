//! The commands that change a project's pins.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{ArgGroup, Args};
use npamp_sdk::report::{Approved, Synced};
use npamp_sdk::wire::Printable;
use npamp_sdk::{Format, Pin, PinError, PinSource, Project, Url};

use crate::failure::{Failure, Result};
use crate::options::{Consent, Covering, Headers, Pinning, Trust, Within, mapping_parser, values};
use crate::output;

// The policy is written to npamp.toml, and later commands take it from there alone.
#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true), override_usage = USAGE)]
pub(crate) struct Add {
    /// The pin's name, which is also its folder's in pinned/
    name: String,
    /// The https:// URL of a document or an export, a local path, or a locator from `npamp serve` in quotes
    #[arg(group = "source")]
    from: Option<String>,
    /// Pin the tools of the MCP server that COMMAND starts, in the project's folder
    #[arg(long, group = "source", requires = "command")]
    mcp: bool,
    /// Pin the tools of the MCP server at this URL
    #[arg(long, group = "source", value_name = "URL")]
    mcp_url: Option<String>,
    #[command(flatten)]
    headers: Headers,
    /// Give the server this variable too, from the environment or with that value
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Write the URL's query to npamp.toml, though it could be a token
    #[arg(long)]
    keep_query: bool,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    reach: Within,
    /// The document format [default: what the origin has]
    #[arg(long, ignore_case = true, value_parser = mapping_parser())]
    mapping: Option<Arc<dyn Format>>,
    /// Let a web document's sources and references come from this origin too
    #[arg(long, value_name = "ORIGIN", value_parser = values::origin)]
    allow_origin: Vec<Url>,
    /// Require a TLS certificate for the host from one of these CAs; for a URL, in place of the system's
    #[arg(long, env = "NPAMP_TLS_CA", value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// Accept any server if the locator names no peer
    #[arg(long)]
    any_peer: bool,
    /// The most octets in one document and its proofs [default: 128MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_size: Option<u64>,
    /// With --mcp, the server's command and its arguments
    #[arg(last = true, requires = "mcp")]
    command: Vec<String>,
    #[command(flatten)]
    pinning: Pinning,
    #[command(flatten)]
    trust: Trust,
}

impl Add {
    pub(crate) async fn run(self) -> Result {
        let mut pin = Pin::from(self.source()?);
        pin.requirement = self.trust.requirement();
        pin.headers = self.headers.read()?;
        pin.variables = super::mcp::variables(&self.env)?;
        pin.external = self.covering.external();
        pin.keep_query = self.keep_query;
        pin.mapping = self.mapping.map(|mapping| mapping.name().into());
        pin.within = self.reach.within;
        pin.allowed_origins = self.allow_origin;
        pin.tls_ca = self.tls_ca;
        pin.any_peer = self.any_peer;
        pin.max_size = self.max_size;
        let project = self.pinning.apply(Project::find_or_new(".")?).await?;
        let Approved { pin, dir, entry, digest, main, .. } = project.add(&self.name, pin).await?;
        main.inspect(|main| tracing::info!("{main}"));
        tracing::info!(
            "pinned {pin}@{}; read it, and commit it with npamp.toml and npamp.lock",
            digest.unwrap_or_default()
        );
        log_entry(&project, entry.as_deref());
        Ok(output::line(dir.display())?)
    }

    fn source(&self) -> Result<PinSource> {
        if let Some(from) = &self.from {
            return Ok(PinSource::From(from.parse()?));
        }
        let Some(url) = &self.mcp_url else {
            return Ok(PinSource::McpCommand(self.command.clone()));
        };
        // clap would quote a value that it refuses, and this may hold a secret by mistake.
        let invalid = |reason| PinError::Invalid { name: self.name.clone(), reason };
        let url = url.parse().map_err(|error| invalid(format!("--mcp-url: {error}")))?;
        Ok(PinSource::McpUrl(url, Vec::new()))
    }
}

pub(super) fn log_entry(project: &Project, entry: Option<&Path>) {
    let Some(entry) = entry else { return };
    let entry = entry.strip_prefix(project.root()).unwrap_or(entry);
    tracing::info!("the file to give your agent is {}", Printable(entry.display()));
}

#[derive(Args)]
pub(crate) struct Approve {
    /// A pin, with the digest that `npamp diff` printed. Without it, a terminal is shown the changes and asked
    #[arg(required = true, value_name = "NAME[@DIGEST]")]
    pins: Vec<String>,
}

impl Approve {
    pub(crate) async fn run(self) -> Result {
        let project = Project::find(".")?.with_settings(crate::options::default_settings());
        let is_attended = io::stdin().is_terminal();
        let choices = if is_attended { confirm(&project, self.pins).await? } else { self.pins };
        for Approved { pin, digest, entry, .. } in project.approve(&choices).await? {
            match digest {
                Some(digest) => tracing::info!("approved {pin}@{digest}"),
                None => tracing::info!("removed {pin}, which npamp.toml no longer has"),
            }
            super::pins::log_entry(&project, entry.as_deref());
        }
        Ok(())
    }
}

/// Asks about each choice without a digest, since a scheduled `diff` may have left that candidate.
///
/// It gives the choices back with the digests that were shown, so nothing else can take their place.
async fn confirm(project: &Project, choices: Vec<String>) -> Result<Vec<String>> {
    let (mut exact, mut names): (Vec<_>, Vec<_>) =
        choices.into_iter().partition(|choice| choice.contains('@'));
    let pending = project.pending(&names).await?;
    if !pending.changes.is_empty() {
        let shown = super::diff::changes_as_text(&pending, &io::stderr());
        if !ask(&shown)
            .map_err(|cause| Failure::local(format!("cannot ask on the terminal: {cause}")))?
        {
            return Err(Failure::local("nothing was approved"));
        }
    }
    names.retain(|name| pending.candidates.iter().all(|offered| offered.pin != *name));
    exact.extend(
        pending.candidates.iter().map(|offered| format!("{}@{}", offered.pin, offered.digest)),
    );
    Ok([exact, names].concat())
}

fn ask(changes: &str) -> io::Result<bool> {
    write!(io::stderr(), "{changes}\nApprove these changes? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str()))
}

#[derive(Args)]
pub(crate) struct Sync {
    /// Only check each file, and that no other has been added
    #[arg(long, conflicts_with = "allow_command")]
    offline: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    pinning: Pinning,
}

impl Sync {
    pub(crate) async fn run(self) -> Result {
        let project = self.pinning.apply(Project::find(".")?).await?;
        let synced = if self.offline {
            project.check().await?
        } else {
            project.sync(self.consent.commands()).await?
        };
        for Synced { pin, mended, .. } in &synced {
            match &mended[..] {
                [] => tracing::info!("{pin} matches the lock"),
                [only] => tracing::info!("restored {pin}: {only}"),
                [first, rest @ ..] => {
                    tracing::info!("restored {pin}: {first}, and {} more", rest.len())
                }
            }
        }
        if synced.is_empty() {
            tracing::info!("the project has no pins");
        }
        Ok(())
    }
}

/// clap's own would put FROM before NAME.
const USAGE: &str = "npamp add [OPTIONS] <NAME> <FROM>
       npamp add [OPTIONS] <NAME> --mcp -- <COMMAND>...
       npamp add [OPTIONS] <NAME> --mcp-url <URL>";
