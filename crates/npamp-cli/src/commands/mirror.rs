use std::path::PathBuf;

use clap::Args;
use npamp_sdk::report::{Mirrored, Stored};
use npamp_sdk::{Origin, Role, Settings};

use crate::failure::Result;
use crate::options::{Covering, Fetching, Target, Trust};
use crate::output;

#[derive(Args)]
pub(crate) struct Mirror {
    /// The https:// URL of a document or an export, a local path, or a locator from `npamp serve` in quotes
    from: String,
    /// The folder to replace, once everything verifies
    dir: PathBuf,
    /// Print a report as JSON, instead of each id and its file
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    target: Target,
}

impl Mirror {
    pub(crate) async fn run(self) -> Result {
        let from: Origin = self.from.parse()?;
        let adjust = |settings: &mut Settings| {
            settings.external = self.covering.external();
            self.fetching.apply(settings)
        };
        let consumer = self.target.consumer(&self.trust, adjust).await?;
        let mirrored = consumer.mirror(from, self.dir).await?;
        log(&mirrored);
        if self.json {
            return Ok(output::json(&mirrored)?);
        }
        for Stored { document, file, .. } in &mirrored.documents {
            let id = match &document.role {
                Role::Main => file.file_name().unwrap_or_default().to_string_lossy(),
                Role::Source(id) => id.into(),
            };
            output::row([&id, &file.to_string_lossy()])?;
        }
        Ok(())
    }
}

pub(super) fn log(mirrored: &Mirrored) {
    mirrored.documents.iter().for_each(|stored| tracing::info!("{}", stored.document));
    super::log_references(mirrored.references);
}
