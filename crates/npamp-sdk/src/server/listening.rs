use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{Agreement, BindingTag, ProtocolId, Route};
use npamp_model::Format;
use npamp_net::{Config, Locator, ServerLimits};

use crate::{Misuse, Result, Settings, keys};

/// How a server accepts associations.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listening {
    /// The address and port. By default a free port on loopback.
    pub address: String,
    /// The `HOST:PORT` that consumers reach it at, for the locator. By default the address listened on.
    pub advertise: Option<String>,
    /// Logs who fetched what, under the `tracing` target [`ACCESS_LOG`](npamp_net::ACCESS_LOG).
    pub access_log: bool,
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
            advertise: None,
            access_log: false,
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
        config.access_log = self.access_log;
        config.tls = settings.tls.clone();
        Ok(config)
    }

    /// A locator with the advertised host and port, and nothing else of use.
    pub(super) fn advertised(&self) -> Result<Option<Locator>, Misuse> {
        let Some(address) = &self.advertise else { return Ok(None) };
        match format!("npamp://{address}/mapping").parse::<Locator>() {
            Ok(locator) if locator.port != 0 && locator.address().eq_ignore_ascii_case(address) => {
                Ok(Some(locator))
            }
            _ => Err(Misuse::Advertise(address.clone())),
        }
    }

    /// A route for each mapping. They share the first one's tag, so that one locator leads to all. It blocks.
    pub(super) fn routes(
        &self,
        mappings: &[Arc<dyn Format>],
        settings: &Settings,
    ) -> Result<Vec<Route>> {
        if let [only] = mappings {
            return Ok(vec![self.route(only.clone(), settings)?]);
        }
        let mut routes: Vec<Route> = Vec::new();
        for mapping in mappings {
            let mut own = self.clone();
            own.binding_tag = routes.first().map_or(self.binding_tag, Route::binding_tag);
            own.protocol_id = mapping.assigned_protocol_id().or(self.protocol_id);
            let mut route = own.route(mapping.clone(), settings)?;
            // Each id also takes the next one, for Class OPAQUE.
            while routes
                .iter()
                .any(|earlier| earlier.protocol_id().0.abs_diff(route.protocol_id().0) < 2)
            {
                own.protocol_id = Some(ProtocolId(route.protocol_id().0.saturating_add(2)));
                route = own.route(mapping.clone(), settings)?;
            }
            routes.push(route);
        }
        Ok(routes)
    }

    /// With both code points and an identity given, a server needs no state. It blocks.
    pub(super) fn route(&self, mapping: Arc<dyn Format>, settings: &Settings) -> Result<Route> {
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
