use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use npamp_sdk::report::Bound;
use npamp_sdk::{Grant, Publisher, keys};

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
    /// Count the key only for releases of this name, and for no raw signature
    #[arg(long)]
    name: Vec<String>,
    /// When the working key stops counting: a time from now such as 30d, or RFC 3339
    #[arg(long, value_name = "WHEN", default_value = "180d", value_parser = values::expiry)]
    expires: SystemTime,
    #[command(flatten)]
    signers: Signers,
}

impl Bind {
    pub(crate) async fn run(self) -> Result {
        let root = Publisher::new(self.signers.with_keys(self.root.as_slice())?);
        let mut grant = Grant::from(self.expires);
        let mut scope = String::new();
        if !self.name.is_empty() {
            grant = grant.only_for(&self.name);
            scope = format!(", only in releases named {:?}", self.name);
        }
        let bindings = root.bind(&self.dir, keys::read_public(&self.key)?, grant).await?;
        for Bound { file, root, working, expires, .. } in bindings {
            let until = humantime::format_rfc3339_seconds(expires);
            tracing::info!("{working} signs for {root} until {until}{scope}");
            output::line(file.display())?;
        }
        Ok(())
    }
}
