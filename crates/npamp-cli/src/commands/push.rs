use std::path::PathBuf;

use clap::Args;
use npamp_sdk::{Delivery, Locator, Publisher};

use crate::daemon;
use crate::failure::Result;
use crate::options::{Proving, Target, Within, values};

#[derive(Args)]
pub(crate) struct Push {
    /// The document, or its folder
    path: PathBuf,
    /// The locator that `npamp receive` printed, in quotes
    locator: String,
    /// Send each document as one notification, without proofs; nothing confirms it
    #[arg(long)]
    notify: bool,
    /// Use FILE as the source with this id, instead of searching
    #[arg(long, value_name = "ID=FILE", value_parser = values::source_file)]
    source_file: Vec<(String, String)>,
    #[command(flatten)]
    reach: Within,
    #[command(flatten)]
    proving: Proving,
    #[command(flatten)]
    target: Target,
}

impl Push {
    pub(crate) async fn run(self) -> Result {
        let to: Locator = self.locator.parse()?;
        let mut settings = self.target.settings().await?;
        settings.source_files = self.source_file.into_iter().collect();
        settings.within = self.reach.within;
        let max_size = settings.max_size;
        let proving = daemon::within(settings.timeout, move || self.proving.read(max_size)).await?;
        let delivery = if self.notify { Delivery::Notification } else { Delivery::Confirmed };
        Publisher::new([]).with_settings(settings).push(&self.path, &to, proving, delivery).await?;
        if self.notify {
            tracing::info!("sent; nothing confirms that a notification was stored");
        }
        Ok(())
    }
}
