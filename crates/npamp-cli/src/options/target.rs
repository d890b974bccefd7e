use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use npamp_sdk::net::Tls;
use npamp_sdk::store::read_file;
use npamp_sdk::wire::Channel;
use npamp_sdk::{Consumer, Settings};

use super::{Identity, Trust, default_settings, values};
use crate::failure::{Failure, Result};
use crate::{daemon, progress};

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
        settings.events = progress::events();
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

const MAX_CA_LEN: u64 = 16 << 20;
