use std::path::PathBuf;

use clap::Args;
use npamp_sdk::{Settings, keys};

use crate::failure::Result;
use crate::options::Identity;
use crate::output;

#[derive(Args)]
pub(crate) struct Id {
    /// A public or private key, for a handle to pass to --trust
    key: Option<PathBuf>,
    #[command(flatten)]
    identity: Identity,
}

impl Id {
    pub(crate) fn run(self) -> Result {
        if let Some(path) = &self.key {
            return Ok(output::line(keys::handle_of(path)?)?);
        }
        let mut settings = Settings::default();
        settings.identity = self.identity.read()?;
        Ok(output::line(keys::own_handle(&settings)?)?)
    }
}
