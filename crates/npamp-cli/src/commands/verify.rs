use std::path::PathBuf;

use clap::Args;
use npamp_sdk::Consumer;
use npamp_sdk::report::Stored;

use crate::failure::Result;
use crate::options::{Documents, Trust};
use crate::output;

#[derive(Args)]
pub(crate) struct Verify {
    /// One file, or a folder for its document and every source
    path: PathBuf,
    /// Print a report as JSON
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    trust: Trust,
}

impl Verify {
    pub(crate) async fn run(self) -> Result {
        let consumer = Consumer::new(self.trust.requirement().policy()?)
            .with_settings(self.documents.settings());
        let checked = consumer.verify(&self.path).await?;
        if self.json {
            return Ok(output::json(&checked)?);
        }
        for Stored { document, file, .. } in &checked.documents {
            output::line(format!("{}: checked {}", file.display(), document.checked()))?;
        }
        super::log_references(checked.references);
        Ok(())
    }
}
