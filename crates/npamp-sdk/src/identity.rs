use npamp_crypto::{KeyAlg, SigningKey};
use npamp_net::Config;
use npamp_session::Profile;
use npamp_wire::Generation;

use crate::{Misuse, Result};

/// Who this end of an association is, and what it will negotiate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Identity {
    /// The key that proves this end. By default the installation's, which is made on first use.
    pub key: Option<SigningKey>,
    /// The only generation to speak. By default both, preferring 3.
    pub generation: Option<Generation>,
    /// The lowest security profile to accept.
    pub min_profile: Profile,
}

impl Default for Identity {
    fn default() -> Self {
        Self { key: None, generation: None, min_profile: Profile::Standard }
    }
}

impl Identity {
    /// A server proves one identity, so that its locator has one handle.
    pub(crate) fn server_config(
        &self,
        installed: impl Fn(KeyAlg) -> Result<SigningKey>,
    ) -> Result<Config> {
        let profile = self.min_profile;
        self.config(profile, &profile.identity_algs()[..1], installed)
    }

    /// A client can prove whichever kind the server selects.
    pub(crate) fn client_config(
        &self,
        servers_minimum: Profile,
        installed: impl Fn(KeyAlg) -> Result<SigningKey>,
    ) -> Result<Config> {
        let profile = self.min_profile.max(servers_minimum);
        self.config(profile, profile.identity_algs(), installed)
    }

    fn config(
        &self,
        profile: Profile,
        algs: &[KeyAlg],
        installed: impl Fn(KeyAlg) -> Result<SigningKey>,
    ) -> Result<Config> {
        let keys = match &self.key {
            Some(key) if profile.identity_algs().contains(&key.alg()) => vec![key.clone()],
            Some(key) => {
                return Err(
                    Misuse::IdentityAlg { profile, needed: algs[0], found: key.alg() }.into()
                );
            }
            None => algs.iter().map(|&alg| installed(alg)).collect::<Result<_>>()?,
        };
        let mut config = Config::new(keys[0].clone());
        config.session.identities = keys;
        config.session.min_profile = profile;
        if let Some(only) = self.generation {
            config.generations = vec![only];
        }
        Ok(config)
    }
}
