use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use npamp_cc_doc::{Agreement, BindingTag, Mapping, ProtocolId};
use npamp_net::{Config, Server, ServerLimits, Tls};
use npamp_store::read_file;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::{Identity, home, target, values};
use crate::daemon::Stop;
use crate::failure::{Failure, Result};
use crate::{metrics, output};

/// How to accept associations.
#[derive(Args)]
#[command(next_help_heading = "Listening")]
pub(crate) struct Listen {
    /// The address and port; port 0 takes a free one
    #[arg(long, env = "NPAMP_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
    /// Also listen for QUIC, on the same port number
    #[arg(long, env = "NPAMP_QUIC", value_parser = clap::builder::BoolishValueParser::new())]
    quic: bool,
    /// The provisional DocumentBinding tag [default: drawn once, and stored]
    #[arg(long, env = "NPAMP_BINDING_TAG", value_name = "N", value_parser = values::binding_tag)]
    binding_tag: Option<BindingTag>,
    /// The provisional protocol id [default: drawn once, and stored]
    #[arg(long, env = "NPAMP_PROTOCOL_ID", value_name = "N", value_parser = values::protocol_id)]
    protocol_id: Option<ProtocolId>,
    /// Present this TLS certificate chain [default: a throwaway certificate]
    #[arg(long, env = "NPAMP_TLS_CERT", value_name = "PEM", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, env = "NPAMP_TLS_KEY", value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve /metrics and /health over HTTP here
    #[arg(long, env = "NPAMP_METRICS", value_name = "ADDR")]
    metrics: Option<String>,
    /// The most connections in all
    #[arg(long, env = "NPAMP_MAX_CONNECTIONS", value_name = "N", default_value_t = ServerLimits::default().connections)]
    max_connections: u64,
    /// The most connections from one address; raise it behind a balancer
    #[arg(long, env = "NPAMP_MAX_PER_ADDRESS", value_name = "N", default_value_t = ServerLimits::default().connections_per_address)]
    max_per_address: u64,
    /// How long a peer may stay silent, or leave output unread
    #[arg(long, env = "NPAMP_IDLE_TIMEOUT", value_name = "SECS", default_value = "90", value_parser = values::duration)]
    idle_timeout: Duration,
    #[command(flatten)]
    identity: Identity,
}

impl Listen {
    pub(crate) fn config(&self, max_size: u64) -> Result<Config> {
        let mut config = self.identity.server_config()?;
        let profile = config.session.min_profile;
        if !config.generations.iter().any(|&generation| profile.is_offered_on(generation)) {
            return Err(Failure::usage(format!("the {profile} profile needs --generation 3")));
        }
        target::limit_size(&mut config, max_size);
        config.idle_timeout = self.idle_timeout;
        if let Some((chain, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            let tls = Tls::default()
                .with_certificate(&read_file(chain, 1 << 20)?, &read_file(key, 1 << 20)?);
            config.tls =
                tls.map_err(|error| Failure::local(format!("--tls-cert and --tls-key: {error}")))?;
        }
        Ok(config)
    }

    /// With both flags and --identity, a server needs no state.
    pub(crate) fn agreement(&self, mapping: &dyn Mapping) -> Result<Agreement> {
        let stored = || Result::Ok(home()?.agreement(mapping)?);
        let protocol_id = self.protocol_id.or(mapping.assigned_protocol_id());
        Ok(Agreement {
            binding_tag: self
                .binding_tag
                .map_or_else(|| stored().map(|found| found.binding_tag), Ok)?,
            protocol_id: protocol_id.map_or_else(|| stored().map(|found| found.protocol_id), Ok)?,
        })
    }

    /// Prints the locator and serves. The first SIGTERM drains, and the second stops at once.
    pub(crate) async fn run(&self, config: Config) -> Result {
        let mut limits = ServerLimits::default();
        (limits.connections, limits.connections_per_address) =
            (self.max_connections, self.max_per_address);
        let server = Server::bind(&self.listen, config).await;
        let server = if self.quic { server.and_then(Server::with_quic) } else { server };
        let server = server.map_err(cannot_listen(&self.listen))?.with_limits(limits);
        if let Some(address) = &self.metrics {
            let listener = TcpListener::bind(address).await.map_err(cannot_listen(address))?;
            tracing::info!(
                "metrics are at http://{}/metrics",
                listener.local_addr().map_err(Failure::local)?
            );
            tokio::spawn(metrics::serve(listener, server.metrics()));
        }
        if server.local_addr().ip().is_unspecified() {
            tracing::info!("for other machines, put this one's name in the locator");
        }
        let (mut stop, drain) = (Stop::listen()?, Notify::new());
        server.locators().iter().try_for_each(output::line)?;
        let signals = async {
            stop.next().await;
            tracing::info!("draining");
            drain.notify_one();
            stop.next().await;
        };
        tokio::select! {
            () = server.run_until(drain.notified()) => {}
            () = signals => {}
        }
        Ok(())
    }
}

fn cannot_listen(address: &str) -> impl Fn(io::Error) -> Failure {
    move |error| {
        Failure::local(format!("cannot listen on {address}: {error}")).hint(match error.kind() {
            ErrorKind::AddrInUse => {
                "stop the program that uses it, or choose another port; port 0 takes a free one"
            }
            _ => "use HOST:PORT with an address of this machine, such as 127.0.0.1:7443",
        })
    }
}
