use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use npamp_sdk::{Misuse, SigningKey, keys};

use super::values;
use crate::failure::Result;
use crate::passphrase;

/// Keys that stay in an HSM or a KMS. A command's own flag for a private key has
/// `required_unless_present = "signer"`.
#[derive(Args)]
#[command(next_help_heading = "Outside signer")]
pub(crate) struct Signers {
    /// Sign with this shell command, which gets the message on its input and prints a raw signature
    #[arg(long, value_name = "COMMAND", requires = "signer_key", value_parser = values::script)]
    signer: Vec<String>,
    /// The public key of each --signer, in the same order
    #[arg(long, value_name = "PUB", requires = "signer")]
    signer_key: Vec<PathBuf>,
    /// The longest that one signature may take
    #[arg(long, env = "NPAMP_SIGNER_TIMEOUT", value_name = "SECS", default_value = "60", value_parser = values::duration)]
    signer_timeout: Duration,
}

impl Signers {
    /// The private keys called `names`, and then one key for each signer.
    pub(crate) fn with_keys(&self, names: &[PathBuf]) -> Result<Vec<SigningKey>> {
        if self.signer.len() != self.signer_key.len() {
            return Err(Misuse::UnpairedSigner.into());
        }
        let mut all = signing_keys(names)?;
        for (script, public) in self.signer.iter().zip(&self.signer_key) {
            all.push(keys::from_command(script, keys::read_public(public)?, self.signer_timeout));
        }
        Ok(all)
    }
}

pub(super) fn signing_keys(names: &[PathBuf]) -> Result<Vec<SigningKey>> {
    names.iter().map(|name| signing_key(name)).collect()
}

pub(super) fn signing_key(name: &Path) -> Result<SigningKey> {
    keys::read_private_with(name, || passphrase::of_key(name))
}
