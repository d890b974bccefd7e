use std::path::PathBuf;

use clap::Args;
use npamp_store::{read_public_key, read_signing_key};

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
        output::line(match self.key.as_deref().map(|path| (path, read_public_key(path))) {
            None => self.identity.server_config()?.session.identities[0].public_key().handle(),
            Some((
                path,
                Err(npamp_store::Error::Key { cause: npamp_crypto::Error::WantedPublic, .. }),
            )) => read_signing_key(path)?.public_key().handle(),
            Some((_, key)) => key?.handle(),
        })
    }
}
