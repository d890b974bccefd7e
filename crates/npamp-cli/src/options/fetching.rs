use clap::Args;
use npamp_sdk::mcp::Header;
use npamp_sdk::{Settings, Url};

use super::{MappingOption, Within, values};
use crate::failure::Result;

/// How a folder or a web host is read.
#[derive(Args)]
pub(crate) struct Fetching {
    #[command(flatten)]
    format: MappingOption,
    #[command(flatten)]
    reach: Within,
    /// Let a web document's sources and references come from this origin too, such as https://cdn.example.com
    #[arg(long, value_name = "ORIGIN", value_parser = values::origin)]
    allow_origin: Vec<Url>,
    #[command(flatten)]
    headers: Headers,
}

#[derive(Args)]
pub(crate) struct Headers {
    /// Send this header to the URL's origin alone, with the value of that environment variable
    #[arg(long, value_name = "NAME=VARIABLE")]
    header: Vec<String>,
}

impl Headers {
    /// clap would repeat a value that it refuses, and this may hold a secret by mistake.
    pub(crate) fn read(&self) -> Result<Vec<Header>> {
        self.header.iter().map(|header| Ok(header.parse()?)).collect()
    }
}

impl Fetching {
    pub(crate) fn apply(&self, settings: &mut Settings) -> Result {
        settings.mapping = self.format.mapping.clone();
        settings.within = self.reach.within.clone();
        settings.allowed_origins = self.allow_origin.clone();
        settings.headers = self.headers.read()?;
        Ok(())
    }
}
