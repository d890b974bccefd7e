use std::path::PathBuf;

use clap::Args;
use npamp_sdk::session::Profile;
use npamp_sdk::wire::Generation;

use super::signing::signing_key;
use super::values;
use crate::failure::Result;

/// Who this end is, and what it will negotiate.
#[derive(Args, Clone)]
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
    pub(crate) fn read(&self) -> Result<npamp_sdk::Identity> {
        let mut identity = npamp_sdk::Identity::default();
        identity.key = self.identity.as_deref().map(signing_key).transpose()?;
        identity.generation = self.generation;
        identity.min_profile = self.min_profile;
        Ok(identity)
    }
}
