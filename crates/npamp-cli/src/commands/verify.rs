use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use npamp_sdk::Consumer;
use npamp_sdk::report::Stored;

use crate::failure::Result;
use crate::options::{Covering, Documents, Trust, values};
use crate::output;

#[derive(Args)]
pub(crate) struct Verify {
    /// A document, one of its files, or its folder
    path: PathBuf,
    /// Fail if the release or a key binding ends within this time, such as 14d
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    valid_for: Option<Duration>,
    /// Print a report as JSON
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    trust: Trust,
}

impl Verify {
    pub(crate) async fn run(self) -> Result {
        let consumer = Consumer::new(self.trust.requirement().policy()?)
            .with_settings(self.covering.apply(self.documents.settings()));
        let checked = consumer.verify_for(&self.path, self.valid_for.unwrap_or_default()).await?;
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
