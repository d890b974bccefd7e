use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{Agreement, BindingTag, Mapping, ProtocolId, Route};
use npamp_net::{Config, ServerLimits};

use crate::{Misuse, Result, Settings, keys};

/// How a server accepts associations.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listening {
    /// The address and port. By default a free port on loopback.
    pub address: String,
    /// Also listens for QUIC, on the same port number.
    pub quic: bool,
    /// The provisional DocumentBinding tag. By default it is drawn once, and stored.
    pub binding_tag: Option<BindingTag>,
    /// The provisional protocol id. By default it is drawn once, and stored.
    pub protocol_id: Option<ProtocolId>,
    /// Where to serve `/metrics` and `/health` over plain HTTP.
    pub metrics: Option<String>,
    /// The bounds on connections.
    pub limits: ServerLimits,
    /// How long a peer may stay silent, or leave output unread.
    pub idle_timeout: Duration,
}

impl Default for Listening {
    fn default() -> Self {
        Self {
            address: "127.0.0.1:0".into(),
            quic: false,
            binding_tag: None,
            protocol_id: None,
            metrics: None,
            limits: ServerLimits::default(),
            idle_timeout: Duration::from_secs(90),
        }
    }
}

impl Listening {
    /// It blocks.
    pub(super) fn config(&self, settings: &Settings) -> Result<Config> {
        let mut config = settings.identity.server_config(|alg| keys::installed(settings, alg))?;
        let profile = config.session.min_profile;
        if !config.generations.iter().any(|&generation| profile.is_offered_on(generation)) {
            return Err(Misuse::Generation(profile).into());
        }
        config.carriage.limits = settings.limits();
        config.idle_timeout = self.idle_timeout;
        config.tls = settings.tls.clone();
        Ok(config)
    }

    /// With both code points and an identity given, a server needs no state. It blocks.
    pub(super) fn route(&self, mapping: Arc<dyn Mapping>, settings: &Settings) -> Result<Route> {
        let protocol_id = self.protocol_id.or(mapping.assigned_protocol_id());
        let agreement = match (self.binding_tag, protocol_id) {
            (Some(binding_tag), Some(protocol_id)) => Agreement { binding_tag, protocol_id },
            (binding_tag, protocol_id) => {
                let stored = settings.state()?.agreement(&*mapping)?;
                Agreement {
                    binding_tag: binding_tag.unwrap_or(stored.binding_tag),
                    protocol_id: protocol_id.unwrap_or(stored.protocol_id),
                }
            }
        };
        Ok(Route::new(mapping, agreement).map_err(Misuse::Agreement)?)
    }
}
