use clap::Args;
use npamp_sdk::Project;
use npamp_sdk::report::Synced;

use crate::failure::Result;
use crate::options::{Consent, Pinning};

#[derive(Args)]
pub(crate) struct Sync {
    /// Only check each file, and that no other has been added
    #[arg(long, conflicts_with = "allow_command")]
    offline: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    pinning: Pinning,
}

impl Sync {
    pub(crate) async fn run(self) -> Result {
        let project = self.pinning.apply(Project::find(".")?).await?;
        let synced = if self.offline {
            project.check().await?
        } else {
            project.sync(self.consent.commands()).await?
        };
        for Synced { pin, mended, .. } in &synced {
            match &mended[..] {
                [] => tracing::info!("{pin} matches the lock"),
                [only] => tracing::info!("restored {pin}: {only}"),
                [first, rest @ ..] => {
                    tracing::info!("restored {pin}: {first}, and {} more", rest.len())
                }
            }
        }
        if synced.is_empty() {
            tracing::info!("the project has no pins");
        }
        Ok(())
    }
}
