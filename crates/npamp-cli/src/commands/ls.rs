use clap::Args;
use npamp_sdk::{Consumer, Locator, Policy};

use crate::failure::Result;
use crate::options::Target;
use crate::output;

#[derive(Args)]
pub(crate) struct Ls {
    /// The locator that `npamp serve` printed, in quotes
    locator: String,
    /// Print the records as JSON, with a locator for each entry
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    target: Target,
}

impl Ls {
    pub(crate) async fn run(self) -> Result {
        let server: Locator = self.locator.parse()?;
        let consumer =
            Consumer::new(Policy::digest_only()).with_settings(self.target.settings().await?);
        let listing = consumer.list(&server).await?;
        if self.json {
            return Ok(output::json(&listing)?);
        }
        for protocol in listing.protocols {
            let fields = [
                protocol.protocol_id,
                protocol.label.unwrap_or_default(),
                protocol.class,
                protocol.channels.join(","),
                protocol.methods.unwrap_or_default().join(","),
            ];
            output::row(["protocol", &fields.join("  ")])?;
        }
        for entry in listing.entries {
            output::row(["entry", &entry.path, &entry.label.unwrap_or_default()])?;
        }
        Ok(())
    }
}
