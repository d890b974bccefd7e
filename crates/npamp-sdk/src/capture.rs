//! Asking an MCP server for its catalog, which a pin and the guard both build on.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use npamp_mcp::{Logins, Server};
use npamp_store::Home;
use npamp_web::Url;

use crate::secret::Secret;
use crate::{Error, Result, Settings, Warning};

/// The octets of `tools.json`: all that the server defines for a model, from every page, sorted by name.
///
/// Unknown members are kept, and the same catalog always gives the same octets. A program, and all
/// that it started, ends with the future or with this process, however that ends.
pub async fn capture(server: &Server, settings: &Settings) -> Result<Bytes> {
    let notify = |notice| settings.events.warn(Warning::Mcp(notice));
    let secrets = secrets_of(server);
    let mut config = config(settings);
    config.secrets = secrets.iter().map(|secret| secret.value.clone()).collect();
    let catalog = npamp_mcp::capture(server, &config, notify).await?.to_json(config.max_size)?;
    match secrets.into_iter().find(|secret| secret.is_in(&catalog)) {
        Some(secret) => Err(Error::Echo(secret.variable)),
        None => Ok(catalog.into()),
    }
}

pub(crate) fn secrets_of(server: &Server) -> Vec<Secret> {
    match server {
        Server::Command { variables, .. } => Secret::given(&[], variables),
        Server::Url { headers, .. } => Secret::given(headers, &[]),
        _ => Vec::new(),
    }
}

pub(crate) fn config(settings: &Settings) -> npamp_mcp::Config {
    let mut config = npamp_mcp::Config::default();
    config.max_size = settings.max_size.try_into().unwrap_or(usize::MAX);
    config.timeout = settings.timeout;
    config.authorities = settings.tls.authorities();
    config.withheld_variables = crate::keys::secret_variables();
    config.logins = settings.state().ok().map(|home| Arc::new(HomeLogins(home)) as _);
    config
}

#[derive(Debug)]
struct HomeLogins(Home);

impl Logins for HomeLogins {
    fn read(&self, server: &Url) -> io::Result<Option<Vec<u8>>> {
        self.0.login(server.as_str()).read().map_err(io::Error::other)
    }

    fn write(&self, server: &Url, record: &[u8]) -> io::Result<()> {
        self.0.login(server.as_str()).write(record).map_err(io::Error::other)
    }

    fn lock(&self, server: &Url) -> io::Result<Box<dyn Send>> {
        Ok(Box::new(self.0.login(server.as_str()).lock().map_err(io::Error::other)?))
    }
}
