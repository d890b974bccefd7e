use std::path::PathBuf;

use clap::{ArgGroup, Args};
use npamp_sdk::mcp::Header;
use npamp_sdk::report::Approved;
use npamp_sdk::{Pin, PinError, PinSource, Project, Url};

use crate::failure::Result;
use crate::options::{Pinning, values};
use crate::output;

// No flag that is kept in npamp.toml has a variable: a pin's policy is in the project's files alone.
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
    /// Send this header to that server, with the value of an environment variable
    #[arg(long, value_name = "NAME=VARIABLE", requires = "mcp_url")]
    header: Vec<String>,
    /// Require a signature by this public key: its file or its handle
    #[arg(long = "trust", value_name = "PUB")]
    keys: Vec<PathBuf>,
    /// Require a Sigstore bundle by exactly this identity, such as a workflow's URL
    #[arg(long, value_name = "ID")]
    trust_identity: Option<String>,
    /// That identity's issuer
    #[arg(long, value_name = "URL")]
    trust_issuer: Option<String>,
    /// Check the bundle against this trusted_root.json [default: the public instance's, built in]
    #[arg(long, value_name = "FILE")]
    sigstore_root: Option<PathBuf>,
    /// Require a current release of this name
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
    /// Require only N of the --trust keys [default: all]
    #[arg(long, value_name = "N")]
    threshold: Option<usize>,
    /// The document format: agents-json, a2a-card, oasf, openapi or mcp-tools [default: what the origin has]
    #[arg(long)]
    mapping: Option<String>,
    /// Let a web document's sources and references come from this origin too
    #[arg(long, value_name = "ORIGIN", value_parser = values::origin)]
    allow_origin: Vec<Url>,
    /// Require a TLS certificate for the host from one of these CAs; for a URL, in place of the system's
    #[arg(long, value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// Accept any server if the locator names no peer
    #[arg(long)]
    any_peer: bool,
    /// The most octets in one document and its proofs [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_size: Option<u64>,
    /// With --mcp, the server's command and its arguments
    #[arg(last = true, requires = "mcp")]
    command: Vec<String>,
    #[command(flatten)]
    pinning: Pinning,
}

impl Add {
    pub(crate) async fn run(self) -> Result {
        let mut pin = Pin::from(self.source()?);
        pin.requirement.keys = self.keys;
        pin.requirement.identity = self.trust_identity;
        pin.requirement.issuer = self.trust_issuer;
        pin.requirement.sigstore_root = self.sigstore_root;
        pin.requirement.release = self.release;
        pin.requirement.threshold = self.threshold;
        pin.mapping = self.mapping.map(|name| name.to_ascii_lowercase());
        pin.allowed_origins = self.allow_origin;
        pin.tls_ca = self.tls_ca;
        pin.any_peer = self.any_peer;
        pin.max_size = self.max_size;
        let project = self.pinning.apply(Project::find_or_new(".")?).await?;
        let Approved { pin, dir, digest, main, .. } = project.add(&self.name, pin).await?;
        main.inspect(|main| tracing::info!("{main}"));
        tracing::info!(
            "pinned {pin}@{}; read it, and commit it with npamp.toml and npamp.lock",
            digest.unwrap_or_default()
        );
        Ok(output::line(dir.display())?)
    }

    fn source(&self) -> Result<PinSource> {
        if let Some(from) = &self.from {
            return Ok(PinSource::From(from.parse()?));
        }
        let Some(url) = &self.mcp_url else {
            return Ok(PinSource::McpCommand(self.command.clone()));
        };
        // clap would quote a value that it refuses, and these may hold a secret by mistake.
        let invalid = |reason| PinError::Invalid { name: self.name.clone(), reason };
        let url = url.parse().map_err(|error| invalid(format!("--mcp-url: {error}")))?;
        let header = |text: &String| {
            text.parse::<Header>().map_err(|error| invalid(format!("--header: {error}")))
        };
        Ok(PinSource::McpUrl(
            url,
            self.header.iter().map(header).collect::<std::result::Result<_, _>>()?,
        ))
    }
}

/// clap's own would put FROM before NAME.
const USAGE: &str = "npamp add [OPTIONS] <NAME> <FROM>
       npamp add [OPTIONS] <NAME> --mcp -- <COMMAND>...
       npamp add [OPTIONS] <NAME> --mcp-url <URL>";
