use std::path::PathBuf;

use clap::Args;
use npamp_sdk::Requirement;

use crate::arguments::{TRUST, or_list};

/// What a document must prove.
#[derive(Args)]
#[command(next_help_heading = "Trust")]
pub(crate) struct Trust {
    /// Require a signature by this public key: its file or its handle [env: NPAMP_TRUST, with colons between]
    #[arg(long, value_name = "PUB")]
    trust: Vec<PathBuf>,
    /// Require a current release of this name
    #[arg(long, env = "NPAMP_RELEASE", value_name = "NAME")]
    release: Option<String>,
    /// Require only N of the --trust keys [default: all]
    #[arg(long, env = "NPAMP_THRESHOLD", value_name = "N")]
    threshold: Option<usize>,
}

impl Trust {
    pub(crate) fn requirement(&self) -> Requirement {
        let mut requirement = Requirement::default();
        requirement.keys = or_list(&self.trust, TRUST);
        requirement.release = self.release.clone();
        requirement.threshold = self.threshold;
        requirement
    }
}
