use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use npamp_sdk::report::Bound;
use npamp_sdk::{Publisher, keys};

use crate::failure::Result;
use crate::options::{Signers, values};
use crate::output;

#[derive(Args)]
pub(crate) struct Bind {
    /// The folder of the documents that the working key signs
    dir: PathBuf,
    /// The private key that consumers trust: its file, env:VARIABLE, or - for standard input
    #[arg(long, value_name = "KEY", required_unless_present = "signer", conflicts_with = "signer")]
    root: Option<PathBuf>,
    /// The working key's public half
    #[arg(long, value_name = "PUB")]
    key: PathBuf,
    /// When the working key stops counting: a time from now, or RFC 3339
    #[arg(long, value_name = "WHEN", default_value = "180d", value_parser = values::expiry)]
    expires: SystemTime,
    #[command(flatten)]
    signers: Signers,
}

impl Bind {
    pub(crate) async fn run(self) -> Result {
        let root = Publisher::new(self.signers.with_keys(self.root.as_slice())?);
        let bindings = root.bind(&self.dir, keys::read_public(&self.key)?, self.expires).await?;
        for Bound { file, root, working, expires, .. } in bindings {
            let until = humantime::format_rfc3339_seconds(expires);
            tracing::info!("{working} signs for {root} until {until}");
            output::line(file.display())?;
        }
        Ok(())
    }
}
