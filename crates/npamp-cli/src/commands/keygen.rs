use std::path::PathBuf;

use clap::Args;
use npamp_sdk::KeyAlg;
use npamp_sdk::keys::{self, KeyPair};

use crate::failure::Result;
use crate::{output, passphrase};

#[derive(Args)]
pub(crate) struct Keygen {
    /// The algorithm: ed25519 or ml-dsa-87
    #[arg(long)]
    alg: KeyAlg,
    /// Write STEM.key.pem and STEM.pub.pem
    #[arg(long, value_name = "STEM")]
    out: PathBuf,
    /// Encrypt the private key, with a passphrase from NPAMP_PASSPHRASE or the terminal
    #[arg(long)]
    encrypt: bool,
}

impl Keygen {
    pub(crate) fn run(self) -> Result {
        let KeyPair { key, private_file, public_file, .. } = if self.encrypt {
            keys::generate_encrypted(self.alg, &self.out, &passphrase::for_new_key()?)?
        } else {
            keys::generate(self.alg, &self.out)?
        };
        tracing::info!(
            "wrote {}, to keep secret, and {}",
            private_file.display(),
            public_file.display()
        );
        Ok(output::line(key.public_key().handle())?)
    }
}
