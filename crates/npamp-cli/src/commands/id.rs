use std::path::PathBuf;

use clap::Args;
use npamp_sdk::{Settings, keys};

use crate::failure::Result;
use crate::options::Identity;
use crate::{output, passphrase};

#[derive(Args)]
pub(crate) struct Id {
    /// A public or private key, for a handle to pass to --trust: its file, env:VARIABLE, or -
    key: Option<PathBuf>,
    #[command(flatten)]
    identity: Identity,
}

impl Id {
    pub(crate) fn run(self) -> Result {
        if let Some(path) = &self.key {
            let handle = keys::handle_of_with(path, || passphrase::of_key(path))?;
            return Ok(output::line(handle)?);
        }
        let mut settings = Settings::default();
        settings.identity = self.identity.read()?;
        Ok(output::line(keys::own_handle(&settings)?)?)
    }
}
