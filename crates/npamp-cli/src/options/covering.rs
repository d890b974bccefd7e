use clap::Args;
use npamp_sdk::{External, Settings};

/// Whether everything that a loader would read must be covered.
#[derive(Args)]
pub(crate) struct Covering {
    /// Accept sources and references that nothing covers, which a loader may then read unverified
    #[arg(long)]
    keep_external: bool,
}

impl Covering {
    pub(crate) fn external(&self) -> External {
        if self.keep_external { External::Keep } else { External::Refuse }
    }

    pub(crate) fn apply(&self, mut settings: Settings) -> Settings {
        settings.external = self.external();
        settings
    }
}
