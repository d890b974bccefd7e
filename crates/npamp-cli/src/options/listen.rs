use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use npamp_sdk::cc_doc::{BindingTag, ProtocolId};
use npamp_sdk::net::{ServerLimits, Tls};
use npamp_sdk::store::{KeyText, read_file};
use npamp_sdk::{Listening, Settings};

use super::{Identity, values};
use crate::failure::{Failure, Result};

/// How to accept associations.
#[derive(Args)]
#[command(next_help_heading = "Listening")]
pub(crate) struct Listen {
    /// The address and port; port 0 takes a free one
    #[arg(long, env = "NPAMP_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
    /// The address for the locator, if consumers reach this at another [default: the one listened on]
    #[arg(long, env = "NPAMP_ADVERTISE", value_name = "HOST:PORT")]
    advertise: Option<String>,
    /// Also listen for QUIC, on the same port number
    #[arg(long, env = "NPAMP_QUIC", value_parser = clap::builder::BoolishValueParser::new())]
    quic: bool,
    /// The provisional DocumentBinding tag [default: drawn once, and stored]
    #[arg(long, env = "NPAMP_BINDING_TAG", value_name = "N", value_parser = values::binding_tag)]
    binding_tag: Option<BindingTag>,
    /// The provisional protocol id [default: drawn once, and stored]
    #[arg(long, env = "NPAMP_PROTOCOL_ID", value_name = "N", value_parser = values::protocol_id)]
    protocol_id: Option<ProtocolId>,
    /// Present this TLS certificate chain, and read it again on SIGHUP [default: a throwaway certificate]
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
    pub(crate) fn listening(&self) -> Listening {
        let mut listening = Listening::default();
        listening.address = self.listen.clone();
        listening.advertise = self.advertise.clone();
        listening.quic = self.quic;
        listening.binding_tag = self.binding_tag;
        listening.protocol_id = self.protocol_id;
        listening.metrics = self.metrics.clone();
        listening.limits.connections = self.max_connections;
        listening.limits.connections_per_address = self.max_per_address;
        listening.idle_timeout = self.idle_timeout;
        listening
    }

    /// Adds the identity and the certificate.
    pub(crate) fn apply(&self, mut settings: Settings) -> Result<Settings> {
        settings.identity = self.identity.read()?;
        if let Some(read) = self.certificate_reader() {
            settings.tls = read()?;
        }
        Ok(settings)
    }

    pub(crate) fn certificate_reader(&self) -> Option<impl Fn() -> Result<Tls> + Clone + use<>> {
        let chain = self.tls_cert.clone()?;
        let key = self.tls_key.clone()?;
        Some(move || read_certificate(&chain, &key))
    }
}

fn read_certificate(chain: &Path, key: &Path) -> Result<Tls> {
    let tls = Tls::default().with_certificate(&read_file(chain, MAX_PEM_LEN)?, &read_tls_key(key)?);
    tls.map_err(|error| Failure::local(format!("--tls-cert and --tls-key: {error}")))
}

/// Its file may be larger than one of our keys, and need not be all UTF-8.
fn read_tls_key(name: &Path) -> Result<Vec<u8>> {
    if KeyText::is_file_name(name) {
        return Ok(read_file(name, MAX_PEM_LEN)?);
    }
    Ok(KeyText::named(name)?.expose().into())
}

const MAX_PEM_LEN: u64 = 1 << 20;
