//! The flags that say how an origin is reached.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use npamp_sdk::mcp::Header;
use npamp_sdk::net::Tls;
use npamp_sdk::session::Profile;
use npamp_sdk::store::read_file;
use npamp_sdk::wire::{Channel, Generation};
use npamp_sdk::{Commands, Consumer, Project, Settings, Url};

use super::signing::signing_key;
use super::{MappingOption, Trust, Within, default_settings, values};
use crate::failure::{Failure, Result};
use crate::{daemon, terminal};

/// How to reach a server.
#[derive(Args, Clone)]
#[command(next_help_heading = "Association")]
pub(crate) struct Target {
    /// Accept any server if the locator names no peer
    #[arg(long)]
    any_peer: bool,
    /// The channel for documents: bridge or discovery
    #[arg(long, env = "NPAMP_CHANNEL", default_value = "bridge", value_parser = values::channel)]
    channel: Channel,
    /// The longest that the command may take; for watch, each fetch
    #[arg(long, env = "NPAMP_TIMEOUT", value_name = "SECS", default_value = "600", value_parser = values::duration)]
    pub(crate) timeout: Duration,
    /// The most octets in one document and its proofs
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "128MiB", value_parser = values::size)]
    max_size: u64,
    /// Require a TLS certificate for the host from one of these CAs; for a URL, in place of the system's
    #[arg(long, env = "NPAMP_TLS_CA", value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    #[command(flatten)]
    identity: Identity,
}

impl Target {
    pub(crate) async fn consumer(
        &self,
        trust: &Trust,
        adjust: impl FnOnce(&mut Settings) -> Result,
    ) -> Result<Consumer> {
        let requirement = trust.requirement();
        let target = self.clone();
        let read = move || Ok((requirement.policy()?, target.read()?));
        let (policy, mut settings) = daemon::within(self.timeout, read).await?;
        adjust(&mut settings)?;
        Ok(Consumer::new(policy).with_settings(settings))
    }

    pub(crate) async fn settings(&self) -> Result<Settings> {
        let target = self.clone();
        daemon::within(self.timeout, move || target.read()).await
    }

    fn read(&self) -> Result<Settings> {
        let mut settings = default_settings();
        settings.identity = self.identity.read()?;
        settings.any_peer = self.any_peer;
        settings.channel = self.channel;
        settings.timeout = self.timeout;
        settings.max_size = self.max_size;
        settings.events = terminal::events();
        settings.is_attended = terminal::is_attended();
        if let Some(path) = &self.tls_ca {
            settings.tls = read_authorities(path)?;
        }
        Ok(settings)
    }
}

pub(crate) fn read_authorities(path: &Path) -> Result<Tls> {
    let tls = Tls::default().with_ca(&read_file(path, MAX_CA_LEN)?);
    tls.map_err(|error| Failure::local(format!("{}: {error}", path.display())))
}

/// How a folder or a web host is read.
#[derive(Args)]
pub(crate) struct Fetching {
    #[command(flatten)]
    format: MappingOption,
    #[command(flatten)]
    reach: Within,
    /// Let a web document's sources and references come from this origin too, such as https://cdn.example.com
    #[arg(long, value_name = "ORIGIN", value_parser = values::origin)]
    allow_origin: Vec<Url>,
    #[command(flatten)]
    headers: Headers,
}

#[derive(Args)]
pub(crate) struct Headers {
    /// Send this header to the URL's origin alone, with the value of that environment variable
    #[arg(long, value_name = "NAME=VARIABLE")]
    header: Vec<String>,
}

impl Headers {
    /// clap would repeat a value that it refuses, and this may hold a secret by mistake.
    pub(crate) fn read(&self) -> Result<Vec<Header>> {
        self.header.iter().map(|header| Ok(header.parse()?)).collect()
    }
}

impl Fetching {
    pub(crate) fn apply(&self, settings: &mut Settings) -> Result {
        settings.mapping = self.format.mapping.clone();
        settings.within = self.reach.within.clone();
        settings.allowed_origins = self.allow_origin.clone();
        settings.headers = self.headers.read()?;
        Ok(())
    }
}

/// Who this end is, and what it will negotiate.
#[derive(Args, Clone)]
#[command(next_help_heading = "Association")]
pub(crate) struct Identity {
    /// The private key that proves this end [default: this installation's]
    #[arg(long, env = "NPAMP_IDENTITY", value_name = "KEY")]
    identity: Option<PathBuf>,
    /// Speak only n-pamp/2 or n-pamp/3 [default: both, preferring 3]
    #[arg(long, env = "NPAMP_GENERATION", value_name = "2|3", value_parser = values::generation)]
    generation: Option<Generation>,
    /// The lowest security profile to accept: standard, high or sovereign
    #[arg(long, env = "NPAMP_MIN_PROFILE", value_name = "PROFILE", default_value = "standard")]
    min_profile: Profile,
}

impl Identity {
    pub(crate) fn read(&self) -> Result<npamp_sdk::Identity> {
        let mut identity = npamp_sdk::Identity::default();
        identity.key = self.identity.as_deref().map(signing_key).transpose()?;
        identity.generation = self.generation;
        identity.min_profile = self.min_profile;
        Ok(identity)
    }
}

/// How this machine reaches a pin's origin. Nothing here bears on what is trusted.
#[derive(Args)]
pub(crate) struct Pinning {
    /// The longest that each pin's fetch, or a wait for another run, may take
    #[arg(long, env = "NPAMP_TIMEOUT", value_name = "SECS", default_value = "600", value_parser = values::duration)]
    timeout: Duration,
    #[command(flatten)]
    identity: Identity,
}

#[derive(Args)]
pub(crate) struct Consent {
    /// Allow the commands, variables, outside paths and private addresses that npamp.toml has now, and remember that
    #[arg(long)]
    allow_command: bool,
}

impl Pinning {
    pub(crate) async fn apply(&self, project: Project) -> Result<Project> {
        let identity = self.identity.clone();
        let mut settings = default_settings();
        settings.identity = daemon::within(self.timeout, move || identity.read()).await?;
        settings.timeout = self.timeout;
        settings.events = terminal::events();
        settings.is_attended = terminal::is_attended();
        Ok(project.with_settings(settings))
    }
}

impl Consent {
    pub(crate) fn commands(&self) -> Commands {
        if self.allow_command { Commands::Allow } else { Commands::AllowedBefore }
    }
}

const MAX_CA_LEN: u64 = 16 << 20;
