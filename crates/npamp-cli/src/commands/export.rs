use std::path::PathBuf;

use clap::Args;
use npamp_sdk::report::Exported;
use npamp_sdk::{Earlier, Publisher};

use crate::failure::Result;
use crate::options::Documents;
use crate::output;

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
        Ok(output::line(index.display())?)
    }
}
