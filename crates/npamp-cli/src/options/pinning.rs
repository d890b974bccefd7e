use std::time::Duration;

use clap::Args;
use npamp_sdk::{Commands, Project};

use super::{Identity, default_settings, values};
use crate::failure::Result;
use crate::{daemon, progress};

/// How this machine reaches a pin's origin. Nothing here bears on what is trusted.
#[derive(Args)]
pub(crate) struct Pinning {
    /// The longest that each pin's fetch, or a wait for another run, may take
    #[arg(long, env = "NPAMP_TIMEOUT", value_name = "SECS", default_value = "600", value_parser = values::duration)]
    timeout: Duration,
    #[command(flatten)]
    identity: Identity,
}

#[derive(Args)]
pub(crate) struct Consent {
    /// Allow the commands, variables, outside paths and private addresses that npamp.toml has now, and remember that
    #[arg(long)]
    allow_command: bool,
}

impl Pinning {
    pub(crate) async fn apply(&self, project: Project) -> Result<Project> {
        let identity = self.identity.clone();
        let mut settings = default_settings();
        settings.identity = daemon::within(self.timeout, move || identity.read()).await?;
        settings.timeout = self.timeout;
        settings.events = progress::events();
        Ok(project.with_settings(settings))
    }
}

impl Consent {
    pub(crate) fn commands(&self) -> Commands {
        if self.allow_command { Commands::Allow } else { Commands::AllowedBefore }
    }
}
