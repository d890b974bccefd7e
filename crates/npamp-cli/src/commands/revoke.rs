use std::path::PathBuf;

use clap::Args;
use npamp_sdk::report::Revoked;
use npamp_sdk::{Publisher, keys};

use crate::failure::Result;
use crate::options::{Documents, Signers};
use crate::output;

#[derive(Args)]
#[command(after_help = "Then bind a new key, publish, and serve or export the folder. \
    Do the same in every folder that consumers read under this root.")]
pub(crate) struct Revoke {
    /// The folder of the documents that the key signed
    dir: PathBuf,
    /// The private key that consumers trust: its file, env:VARIABLE, or - for standard input
    #[arg(long, value_name = "KEY", required_unless_present = "signer", conflicts_with = "signer")]
    root: Option<PathBuf>,
    /// The key to revoke: its public half, or its handle
    #[arg(long, value_name = "PUB")]
    key: PathBuf,
    /// Count any higher serial that the key signed as N, such as your own last one [default: the Unix time]
    #[arg(long, value_name = "N")]
    serial: Option<u64>,
    /// Revoke the key though the folder has no binding of it by this root
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    signers: Signers,
}

impl Revoke {
    pub(crate) async fn run(self) -> Result {
        let key = keys::named_handle(&self.key)?;
        let root = Publisher::new(self.signers.with_keys(self.root.as_slice())?)
            .with_settings(self.documents.settings());
        let root = if self.force { root.forced() } else { root };
        for Revoked { file, root, key, serial, .. } in
            root.revoke(&self.dir, key, self.serial).await?
        {
            tracing::info!(
                "{key} no longer signs for {root}, and its serials count as {serial} at most"
            );
            output::line(file.display())?;
        }
        Ok(())
    }
}
