use clap::Args;
use npamp_sdk::Project;
use npamp_sdk::report::Approved;

use crate::failure::Result;

#[derive(Args)]
pub(crate) struct Approve {
    /// A pin, with the digest that `npamp diff` printed if it has shown several versions
    #[arg(required = true, value_name = "NAME[@DIGEST]")]
    pins: Vec<String>,
}

impl Approve {
    pub(crate) async fn run(self) -> Result {
        for Approved { pin, digest, .. } in Project::find(".")?.approve(&self.pins).await? {
            match digest {
                Some(digest) => tracing::info!("approved {pin}@{digest}"),
                None => tracing::info!("removed {pin}, which npamp.toml no longer has"),
            }
        }
        Ok(())
    }
}
