use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Args;
use npamp_store::{Folder, layout, read_public_key, write_file};
use npamp_trust::KeyBinding;

use crate::failure::{Failure, Result};
use crate::options::{signing_keys, values};
use crate::output;

#[derive(Args)]
pub(crate) struct Bind {
    /// The folder of the documents that the working key signs
    dir: PathBuf,
    /// The private key that consumers trust
    #[arg(long, value_name = "KEY")]
    root: PathBuf,
    /// The working key's public half
    #[arg(long, value_name = "PUB")]
    key: PathBuf,
    /// When the working key stops counting: a time from now, or RFC 3339
    #[arg(long, value_name = "WHEN", default_value = "180d", value_parser = values::expiry)]
    expires: SystemTime,
}

impl Bind {
    pub(crate) fn run(self) -> Result {
        let (root, key) = (signing_keys(&[self.root], &[])?.remove(0), read_public_key(&self.key)?);
        if root.alg() != key.alg() {
            tracing::warn!(
                "the root is {} but the working key is {}: consumers get the weaker of the two",
                root.alg(),
                key.alg()
            );
        }
        let mut binding = KeyBinding::draft(&key, SystemTime::now() - CLOCK_SKEW..self.expires)
            .map_err(Failure::usage)?;
        binding.sign(&root).map_err(Failure::local)?;
        let stem = format!("{}.{}", key.handle().key_id(), root.public_key().handle().key_id());
        let path = Folder::holding(&self.dir)?.0.root().join(layout::binding_name(&stem));
        write_file(&path, &binding.to_json())?;
        let until = humantime::format_rfc3339_seconds(binding.unverified().expires());
        tracing::info!("{} signs for {} until {until}", key.handle(), root.public_key().handle());
        output::line(path.display())
    }
}

/// How far behind a consumer's clock may be.
const CLOCK_SKEW: Duration = Duration::from_mins(10);
