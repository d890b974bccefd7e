//! The commands that change a project's pins.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{ArgGroup, Args};
use npamp_os::files::with_slashes;
use npamp_sdk::report::{Approved, Synced};
use npamp_sdk::wire::Printable;
use npamp_sdk::{Format, Pin, PinError, PinSource, Project, Url};

use crate::failure::{Failure, Result};
use crate::options::{
    Consent, Covering, Headers, Pinning, Trust, Within, default_settings, mapping_parser, values,
};
use crate::output;

// The policy is written to npamp.toml, and later commands take it from there alone.
#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true), override_usage = USAGE)]
pub(crate) struct Add {
    /// The pin's name, which is also its folder's in pinned/
    name: String,
    /// The https:// URL of a document or an export, git+URL[@REF][#subdirectory=PATH], a local path, or a locator from `npamp serve` in quotes
    #[arg(group = "source")]
    from: Option<String>,
    /// Keep the pin here in place of pinned/NAME, as in .claude/skills/NAME or AGENTS.md
    #[arg(long, value_name = "PATH")]
    into: Vec<PathBuf>,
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
    /// Take a change of the value at this JSON pointer, such as a clock, for no change by itself
    #[arg(long, value_name = "POINTER")]
    ignore: Vec<String>,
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
        pin.ignore = self.ignore;
        pin.into = self.into;
        pin.keep_query = self.keep_query;
        pin.mapping = self.mapping.map(|mapping| mapping.name().into());
        pin.within = self.reach.within;
        pin.allowed_origins = self.allow_origin;
        pin.tls_ca = self.tls_ca;
        pin.any_peer = self.any_peer;
        pin.max_size = self.max_size;
        let project = self.pinning.apply(Project::find_or_new(".")?).await?;
        let Approved { pin, dir, entry, digest, main, taken, .. } =
            project.add(&self.name, pin).await?;
        main.inspect(|main| tracing::info!("{main}"));
        taken.unwrap_or_default().inventory().lines().for_each(|line| tracing::info!("{line}"));
        tracing::info!(
            "pinned {pin}@{}; read it, and commit it with npamp.toml and npamp.lock",
            digest.unwrap_or_default()
        );
        log_entry(&project, entry.as_deref());
        Ok(output::line(with_slashes(&dir))?)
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

pub(super) fn log_approved(project: &Project, approved: &[Approved]) {
    for Approved { pin, digest, entry, .. } in approved {
        match digest {
            Some(digest) => tracing::info!("approved {pin}@{digest}"),
            None => tracing::info!("removed {pin}"),
        }
        log_entry(project, entry.as_deref());
    }
}

fn log_entry(project: &Project, entry: Option<&Path>) {
    let Some(entry) = entry else { return };
    let entry = entry.strip_prefix(project.root()).unwrap_or(entry);
    tracing::info!("the file to give your agent is {}", Printable(with_slashes(entry)));
}

#[derive(Args)]
pub(crate) struct Remove {
    /// The pins
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

impl Remove {
    pub(crate) async fn run(self) -> Result {
        let project = Project::find(".")?.with_settings(default_settings());
        log_approved(&project, &project.remove(&self.names).await?);
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Sync {
    /// The pins [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Print a report as JSON
    #[arg(long)]
    pub(crate) json: bool,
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
            project.check_pins(&self.names).await?
        } else {
            project.sync_pins(&self.names, self.consent.commands()).await?
        };
        if self.json {
            output::json(&synced)?;
        }
        for Synced { pin, mended, .. } in &synced.done {
            match &mended[..] {
                [] => tracing::info!("{pin} matches the lock"),
                [only] => tracing::info!("restored {pin}: {only}"),
                [first, rest @ ..] => {
                    tracing::info!("restored {pin}: {first}, and {} more", rest.len())
                }
            }
        }
        Failure::report_each(synced.failures)?;
        if synced.done.is_empty() {
            tracing::info!("the project has no pins");
        }
        Ok(())
    }
}

/// clap's own would put FROM before NAME.
const USAGE: &str = "npamp add [OPTIONS] <NAME> <FROM>
       npamp add [OPTIONS] <NAME> --mcp -- <COMMAND>...
       npamp add [OPTIONS] <NAME> --mcp-url <URL>";
