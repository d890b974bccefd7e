use std::path::PathBuf;

use clap::Args;
use npamp_sdk::Publisher;

use crate::failure::Result;
use crate::options::{Covering, Documents, Signers};
use crate::output;

#[derive(Args)]
pub(crate) struct Sign {
    /// The file to sign, or a folder for its document and every source
    path: PathBuf,
    /// A private key: its file, env:VARIABLE, or - for standard input
    #[arg(long, required_unless_present = "signer")]
    key: Vec<PathBuf>,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    signers: Signers,
}

impl Sign {
    pub(crate) async fn run(self) -> Result {
        let publisher = Publisher::new(self.signers.with_keys(&self.key)?)
            .with_settings(self.covering.apply(self.documents.settings()));
        for file in publisher.sign(&self.path).await? {
            output::line(file.display())?;
        }
        Ok(())
    }
}
