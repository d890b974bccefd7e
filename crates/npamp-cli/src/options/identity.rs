use std::path::PathBuf;

use clap::Args;
use npamp_crypto::SigningKey;
use npamp_net::Config;
use npamp_session::Profile;
use npamp_store::read_signing_key;
use npamp_wire::Generation;

use super::{home, values};
use crate::failure::{Failure, Result};

/// Who this end is, and what it will negotiate.
#[derive(Args)]
#[command(next_help_heading = "Association")]
pub(crate) struct Identity {
    /// The private key that proves this end [default: this installation's]
    #[arg(long, env = "NPAMP_IDENTITY", value_name = "KEY")]
    identity: Option<PathBuf>,
    /// Speak only n-pamp/2 or n-pamp/3 [default: both, preferring 3]
    #[arg(long, env = "NPAMP_GENERATION", value_name = "2|3", value_parser = values::generation)]
    generation: Option<Generation>,
    /// The lowest security profile to accept: standard, high or sovereign
    #[arg(long, env = "NPAMP_MIN_PROFILE", value_name = "PROFILE", default_value = "standard")]
    min_profile: Profile,
}

impl Identity {
    /// A server proves one identity, so that its locator has one handle.
    pub(crate) fn server_config(&self) -> Result<Config> {
        self.config(self.min_profile, 1)
    }

    /// A client can prove whichever kind the server selects.
    pub(crate) fn client_config(&self, servers_minimum: Profile) -> Result<Config> {
        self.config(self.min_profile.max(servers_minimum), usize::MAX)
    }

    fn config(&self, profile: Profile, most_keys: usize) -> Result<Config> {
        let algs = profile.identity_algs();
        let keys: Vec<_> = match &self.identity {
            Some(path) => vec![read_signing_key(path)?],
            None => algs
                .iter()
                .take(most_keys)
                .map(|&alg| Ok(home()?.identity(alg)?))
                .collect::<Result<_>>()?,
        };
        if !algs.contains(&keys[0].alg()) {
            let message = format!(
                "the {profile} profile needs an {} identity, but --identity is {}",
                algs[0],
                keys[0].alg()
            );
            return Err(Failure::usage(message)
                .hint("change --min-profile, or make a key with `npamp keygen`"));
        }
        let mut config = Config::new(keys[0].clone());
        (config.session.identities, config.session.min_profile) = (keys, profile);
        config
            .generations
            .retain(|&generation| self.generation.is_none_or(|only| only == generation));
        Ok(config)
    }
}

/// Reads keys that are to sign documents. Nothing separates the two uses, so no identity may.
pub(crate) fn signing_keys(
    paths: &[PathBuf],
    identities: &[SigningKey],
) -> Result<Vec<SigningKey>> {
    let read = |path: &PathBuf| {
        let key = read_signing_key(path)?;
        let in_use = identities.iter().any(|identity| identity.public_key() == key.public_key());
        if in_use || home().is_ok_and(|home| home.is_identity(&key)) {
            let message =
                format!("{} is an identity key, which must not sign documents", path.display());
            return Err(Failure::usage(message).hint("make a signing key with `npamp keygen`"));
        }
        Ok(key)
    };
    paths.iter().map(read).collect()
}
