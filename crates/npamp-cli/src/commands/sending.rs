//! The commands that send documents elsewhere.

use std::path::PathBuf;

use clap::Args;
use npamp_os::files::with_slashes;
use npamp_sdk::report::Exported;
use npamp_sdk::{Delivery, Earlier, Locator, Publisher};

use crate::failure::Result;
use crate::options::{Documents, Proving, Target, Within, values};
use crate::{daemon, output};

#[derive(Args)]
pub(crate) struct Export {
    /// The published folder, or the main document in it
    dir: PathBuf,
    /// The folder to upload, or s3://bucket/prefix. Its other files stay as they are
    out: PathBuf,
    /// Remove the objects of earlier exports, once no cache holds their index
    #[arg(long)]
    prune: bool,
    /// Replace another export, files that no export wrote, and in a folder a later release
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    documents: Documents,
}

impl Export {
    pub(crate) async fn run(self) -> Result {
        let earlier = if self.prune { Earlier::Prune } else { Earlier::Keep };
        let publisher = Publisher::new([]).with_settings(self.documents.settings());
        let publisher = if self.force { publisher.forced() } else { publisher };
        let Exported { index, release, objects, new_objects, pruned, .. } =
            publisher.export(&self.dir, self.out, earlier).await?;
        let release = release
            .map(|release| format!("release {:?} serial {} as ", release.name(), release.serial()));
        tracing::info!(
            "exported {}{objects} {}: {new_objects} new, {pruned} pruned",
            release.unwrap_or_default(),
            if objects == 1 { "object" } else { "objects" }
        );
        Ok(output::line(with_slashes(&index))?)
    }
}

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
