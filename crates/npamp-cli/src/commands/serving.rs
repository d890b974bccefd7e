//! The commands that listen.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use npamp_sdk::{Format, Inbox, PeerHandle, Service};

use crate::daemon;
use crate::failure::Result;
use crate::options::{
    Listen, MappingOption, Proving, Reading, Trust, default_settings, mapping_parser, values,
};

#[derive(Args)]
pub(crate) struct Serve {
    /// A document, its folder, a folder of such folders, or s3://bucket/prefix
    #[arg(env = "NPAMP_PATH")]
    path: PathBuf,
    /// Serve only this peer; for A2A, anyone gets the card, and only these the extended card
    #[arg(long, env = "NPAMP_ALLOW", value_name = "HANDLE", value_delimiter = ',')]
    allow: Vec<PeerHandle>,
    /// The document format; repeat it to serve several. Without it, the format that the folder shows comes before the default [default: agents-json]
    #[arg(long, env = "NPAMP_MAPPING", ignore_case = true, value_delimiter = ',', value_parser = mapping_parser())]
    mapping: Vec<Arc<dyn Format>>,
    /// Log who fetched what, whatever --log says
    #[arg(long, env = "NPAMP_ACCESS_LOG", value_parser = clap::builder::BoolishValueParser::new())]
    access_log: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    proving: Proving,
    #[command(flatten)]
    listen: Listen,
    #[command(flatten)]
    storage: Storage,
}

#[derive(Args)]
#[command(next_help_heading = "Object storage")]
struct Storage {
    /// The most octets of documents to keep in memory
    #[arg(long, env = "NPAMP_CACHE_SIZE", value_name = "SIZE", default_value = "256MiB", value_parser = values::size)]
    cache_size: u64,
    /// How often to list the bucket for changes
    #[arg(long, env = "NPAMP_POLL", value_name = "SECS", default_value = "2", value_parser = values::duration)]
    poll: Duration,
}

impl Serve {
    pub(crate) async fn run(self) -> Result {
        let mut service = Service::new(self.path);
        service.settings = self.listen.apply(self.reading.settings())?;
        let mut mappings = self.mapping.into_iter();
        service.settings.mapping = mappings.next();
        service.more_mappings = mappings.collect();
        service.allow = self.allow;
        service.proving = self.proving.read(service.settings.max_size)?;
        service.listening = self.listen.listening();
        service.listening.access_log = self.access_log;
        service.cache_size = self.storage.cache_size;
        service.poll = self.storage.poll;
        daemon::serve(service.start(), self.listen.certificate_reader()).await
    }
}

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
