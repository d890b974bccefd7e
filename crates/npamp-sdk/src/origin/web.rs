//! A web host as an origin.

use npamp_trust::Policy;
use npamp_web::{Client, Config, Credentials, Url};

use crate::mcp::Header;
use crate::{External, Misuse, Result, Settings, task};

pub(crate) async fn client(url: &Url, policy: &Policy, settings: &Settings) -> Result<Client> {
    let mut config =
        Config::new(settings.mapping.clone().map_or_else(|| settings.known(), |only| vec![only]));
    config.has_policy = policy.checks_authors();
    config.allowed_origins = settings.allowed_origins.clone();
    config.skips_other_origins = settings.external == External::Keep;
    config.is_public_only = settings.is_public_only;
    if !settings.headers.is_empty() {
        let headers = Header::read_all(&settings.headers)?;
        config.credentials = Some(Credentials { origin: url.origin(), headers });
    }
    config.authorities = settings.tls.authorities();
    config.max_size = settings.max_size;
    config.bundle_size = settings.verifier(policy).bundle_size;
    config.timeout = settings.timeout;
    let client = task::blocking(move || Ok(Client::new(config)?)).await?;
    client.check(url).map_err(Misuse::Url)?;
    Ok(client)
}
