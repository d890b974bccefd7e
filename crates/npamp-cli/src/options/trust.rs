//! The flags that say what documents must prove.

use std::path::PathBuf;

use clap::Args;
use npamp_sdk::{External, Requirement, Settings};

use crate::arguments::{TRUST, or_list};

/// What a document must prove.
#[derive(Args)]
#[command(next_help_heading = "Trust")]
pub(crate) struct Trust {
    /// Require a signature by this public key: its file or its handle [env: NPAMP_TRUST, with colons between]
    #[arg(long, value_name = "PUB")]
    trust: Vec<PathBuf>,
    /// Require an OMS signature by a certificate under a root in this file
    #[arg(long, env = "NPAMP_TRUST_CERT", value_name = "PEM")]
    trust_cert: Option<PathBuf>,
    /// Require a Sigstore bundle by exactly this identity, such as a workflow's URL
    #[arg(long, env = "NPAMP_TRUST_IDENTITY", value_name = "ID")]
    trust_identity: Option<String>,
    /// That identity's issuer, such as https://token.actions.githubusercontent.com
    #[arg(long, env = "NPAMP_TRUST_ISSUER", value_name = "URL")]
    trust_issuer: Option<String>,
    /// Check the bundle against this trusted_root.json [default: the public instance's, built in]
    #[arg(long, env = "NPAMP_SIGSTORE_ROOT", value_name = "FILE")]
    sigstore_root: Option<PathBuf>,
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
        requirement.roots = self.trust_cert.clone();
        requirement.identity = self.trust_identity.clone();
        requirement.issuer = self.trust_issuer.clone();
        requirement.sigstore_root = self.sigstore_root.clone();
        requirement.release = self.release.clone();
        requirement.threshold = self.threshold;
        requirement
    }
}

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
