use std::path::PathBuf;

use clap::Args;
use npamp_sdk::{Inbox, PeerHandle};

use crate::daemon;
use crate::failure::Result;
use crate::options::{Listen, MappingOption, Trust, default_settings, values};

#[derive(Args)]
pub(crate) struct Receive {
    /// The folder to store in, which `npamp serve` can serve
    dir: PathBuf,
    /// A peer that may push, as its `npamp id` prints it
    #[arg(
        long,
        env = "NPAMP_ALLOW",
        value_name = "HANDLE",
        value_delimiter = ',',
        required = true
    )]
    allow: Vec<PeerHandle>,
    #[command(flatten)]
    format: MappingOption,
    /// The most octets in one document and its proofs
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "128MiB", value_parser = values::size)]
    max_size: u64,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    listen: Listen,
}

impl Receive {
    pub(crate) async fn run(self) -> Result {
        let mut inbox = Inbox::new(self.dir, self.allow, self.trust.requirement().policy()?);
        inbox.listening = self.listen.listening();
        inbox.settings = self.listen.apply(default_settings())?;
        inbox.settings.mapping = self.format.mapping;
        inbox.settings.max_size = self.max_size;
        daemon::serve(inbox.start(), self.listen.certificate_reader()).await
    }
}
