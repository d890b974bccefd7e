//! A web host as an origin.

use npamp_trust::Policy;
use npamp_web::{Client, Config, Url};

use crate::{Misuse, Result, Settings, mappings, task};

pub(crate) async fn client(url: &Url, policy: &Policy, settings: &Settings) -> Result<Client> {
    let mut config =
        Config::new(settings.mapping.clone().map_or_else(mappings::all, |only| vec![only]));
    config.has_policy = policy.checks_authors();
    config.allowed_origins = settings.allowed_origins.clone();
    config.authorities = settings.tls.authorities();
    config.max_size = settings.max_size;
    config.bundle_size = settings.verifier(policy).bundle_size;
    config.timeout = settings.timeout;
    let client = task::blocking(move || Ok(Client::new(config)?)).await?;
    client.check(url).map_err(Misuse::Url)?;
    Ok(client)
}
