use clap::Args;
use npamp_sdk::{Settings, Url};

use super::{MappingOption, values};

/// How a folder or a web host is read.
#[derive(Args)]
pub(crate) struct Fetching {
    #[command(flatten)]
    format: MappingOption,
    /// Let a web document's sources and references come from this origin too, such as https://cdn.example.com
    #[arg(long, value_name = "ORIGIN", value_parser = values::origin)]
    allow_origin: Vec<Url>,
}

impl Fetching {
    pub(crate) fn apply(&self, settings: &mut Settings) {
        settings.mapping = self.format.mapping.clone();
        settings.allowed_origins = self.allow_origin.clone();
    }
}
