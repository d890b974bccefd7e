//! Asking an MCP server for its catalog, which a pin and the guard both build on.

use bytes::Bytes;
use npamp_mcp::Server;

use crate::secret::Secret;
use crate::{Error, Result, Settings, Warning};

/// The octets of `tools.json`: the server's instructions, and its tools from every page, sorted by name.
///
/// Unknown members are kept, and the same catalog always gives the same octets. A program, and all
/// that it started, ends with the future or with this process, however that ends.
pub async fn capture(server: &Server, settings: &Settings) -> Result<Bytes> {
    let notify = |notice| settings.events.warn(Warning::Mcp(notice));
    let secrets = match server {
        Server::Command { variables, .. } => Secret::given(&[], variables),
        Server::Url { headers, .. } => Secret::given(headers, &[]),
        _ => Vec::new(),
    };
    let mut config = config(settings);
    config.secrets = secrets.iter().map(|secret| secret.value.clone()).collect();
    let catalog = npamp_mcp::capture(server, &config, notify).await?;
    match secrets.into_iter().find(|secret| secret.is_in(&catalog)) {
        Some(secret) => Err(Error::Echo(secret.variable)),
        None => Ok(catalog),
    }
}

pub(crate) fn config(settings: &Settings) -> npamp_mcp::Config {
    let mut config = npamp_mcp::Config::default();
    config.max_size = settings.max_size.try_into().unwrap_or(usize::MAX);
    config.timeout = settings.timeout;
    config.authorities = settings.tls.authorities();
    config.withheld_variables = crate::keys::secret_variables();
    config
}
