use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use npamp_cc_doc::{Incomplete, Mapping};
use npamp_net::{Client, Config, ConnectError, Locator, Remote, Tls};
use npamp_store::read_file;
use npamp_wire::Channel;
use tokio::time::{Instant, timeout_at};

use super::{Identity, values};
use crate::failure::{Failure, Result};
use crate::{mappings, progress};

/// How to reach a server.
#[derive(Args)]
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
    timeout: Duration,
    /// The most octets in one document and its proofs
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "64MiB", value_parser = values::size)]
    pub(crate) max_size: u64,
    /// Also require a TLS certificate for the host from one of these CAs
    #[arg(long, env = "NPAMP_TLS_CA", value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    #[command(flatten)]
    identity: Identity,
}

/// A locator, and a client's settings for it.
pub(crate) struct Dial<'a> {
    target: &'a Target,
    pub(crate) locator: Locator,
    pub(crate) mapping: Arc<dyn Mapping>,
    pub(crate) config: Config,
}

impl Target {
    pub(crate) fn dial(&self, locator: &str) -> Result<Dial<'_>> {
        let locator: Locator = locator.parse()?;
        let mapping = mappings::named(&locator.mapping).map_err(Failure::usage)?;
        let mut config = self.identity.client_config(locator.min_profile)?;
        limit_size(&mut config, self.max_size);
        config.carriage.limits.set_time = self.timeout;
        if let Some(path) = &self.tls_ca {
            let tls = Tls::default().with_ca(&read_file(path, 16 << 20)?);
            config.tls =
                tls.map_err(|error| Failure::local(format!("{}: {error}", path.display())))?;
        }
        Ok(Dial { target: self, locator, mapping, config })
    }
}

impl Dial<'_> {
    pub(crate) fn client(&self) -> Client {
        let client = Client::shared(self.config.clone(), self.mapping.clone());
        client.with_any_peer(self.target.any_peer).with_channel(self.target.channel)
    }

    /// Connects, runs `transfer` within the time limit, then `finish`, and closes.
    pub(crate) async fn run<T>(
        &self,
        transfer: impl AsyncFnOnce(&Remote) -> std::result::Result<T, npamp_net::Error>,
        finish: impl FnOnce(&Remote, T) -> Result,
    ) -> Result {
        let deadline = Instant::now() + self.target.timeout;
        let remote = timeout_at(deadline, self.client().connect(&self.locator))
            .await
            .map_err(|_| ConnectError::TimedOut)??;
        if self.locator.peers.is_empty() {
            let peer = remote.association().negotiated().peer.handle();
            tracing::warn!("the peer was not checked; it is {peer}");
        }
        let outcome =
            timeout_at(deadline, progress::show(remote.association(), transfer(&remote))).await;
        // The peer gets our CLOSE, and any error report, while the output is written.
        let closed = remote.association().close();
        tokio::task::yield_now().await;
        let outcome = outcome
            .map_err(|_| npamp_cc_doc::Error::from(Incomplete::TimedOut(self.target.timeout)))?;
        let finished = outcome.map_err(Failure::from).and_then(|value| finish(&remote, value));
        let _ = tokio::time::timeout(CLOSE_PATIENCE, closed).await;
        finished
    }
}

pub(super) fn limit_size(config: &mut Config, max_size: u64) {
    let limits = &mut config.carriage.limits;
    (limits.set_size, limits.association_size) =
        (max_size, limits.association_size.max(max_size.saturating_mul(2)));
}

const CLOSE_PATIENCE: Duration = Duration::from_millis(250);
