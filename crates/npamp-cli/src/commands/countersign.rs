use std::path::PathBuf;

use clap::Args;
use npamp_sdk::Publisher;

use crate::failure::Result;
use crate::options::{Covering, Documents, Signers, Trust};
use crate::output;

#[derive(Args)]
#[command(after_help = "To see what you would sign, run `npamp inspect DIR` first.")]
pub(crate) struct Countersign {
    /// The folder, or the main document in it
    dir: PathBuf,
    /// A private key: its file, env:VARIABLE, or - for standard input
    #[arg(long, required_unless_present = "signer")]
    key: Vec<PathBuf>,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    signers: Signers,
}

impl Countersign {
    pub(crate) async fn run(self) -> Result {
        let policy = self.trust.requirement().policy()?;
        let publisher = Publisher::new(self.signers.with_keys(&self.key)?)
            .with_settings(self.covering.apply(self.documents.settings()));
        let published = publisher.countersign(&self.dir, policy).await?;
        super::publish::log(&published);
        output::line(published.file.display())?;
        super::publish::log_add_command(&published);
        Ok(())
    }
}
