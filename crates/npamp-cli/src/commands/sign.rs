use std::path::PathBuf;

use clap::Args;
use npamp_sdk::Publisher;

use crate::failure::Result;
use crate::options::{Documents, signing_keys};
use crate::output;

#[derive(Args)]
pub(crate) struct Sign {
    /// The file to sign, or a folder for its document and every source
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// A private key
    #[arg(long, required = true)]
    key: Vec<PathBuf>,
    #[command(flatten)]
    documents: Documents,
}

impl Sign {
    pub(crate) async fn run(self) -> Result {
        let publisher =
            Publisher::new(signing_keys(&self.key)?).with_settings(self.documents.settings());
        for file in publisher.sign(&self.path).await? {
            output::line(file.display())?;
        }
        Ok(())
    }
}
