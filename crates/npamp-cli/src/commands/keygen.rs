use std::path::PathBuf;

use clap::Args;
use npamp_crypto::{KeyAlg, SigningKey};

use crate::failure::Result;
use crate::output;

#[derive(Args)]
pub(crate) struct Keygen {
    /// The algorithm: ed25519 or ml-dsa-87
    #[arg(long)]
    alg: KeyAlg,
    /// Write STEM.key.pem and STEM.pub.pem
    #[arg(long, value_name = "STEM")]
    out: PathBuf,
}

impl Keygen {
    pub(crate) fn run(self) -> Result {
        let key = SigningKey::generate(self.alg)?;
        let [private, public] = npamp_store::write_key_pair(&self.out, &key)?;
        tracing::info!("wrote {}, to keep secret, and {}", private.display(), public.display());
        output::line(key.public_key().handle())
    }
}
