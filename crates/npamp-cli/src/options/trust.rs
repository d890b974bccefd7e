use std::path::{Path, PathBuf};

use clap::Args;
use npamp_store::{LockedHistory, read_public_key};
use npamp_trust::{Policy, TrustedKey, Verified};

use super::{home, or_variable};
use crate::failure::{Failure, Result};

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
    pub(crate) fn policy(&self) -> Result<Policy> {
        let keys = or_variable(&self.trust, "NPAMP_TRUST");
        if keys.is_empty() {
            return match (&self.release, self.threshold) {
                (None, None) => Ok(Policy::digest_only()),
                _ => {
                    Err(Failure::usage("--release and --threshold need a key")
                        .hint("add --trust PUB"))
                }
            };
        }
        let mut policy =
            Policy::signed_by(keys.iter().map(|key| trusted_key(key)).collect::<Result<Vec<_>>>()?);
        if let Some(name) = &self.release {
            policy = policy.release(name);
        }
        if let Some(needed) = self.threshold {
            policy = policy.threshold(needed);
        }
        policy.needed().map_err(|error| Failure::usage(error).hint("check --threshold"))?;
        Ok(policy)
    }

    /// Refuses a rollback. Write the document before dropping the result, so that of two runs at
    /// once the newer release is the one that stays.
    pub(crate) fn admit(policy: &Policy, document: &Verified) -> Result<Option<LockedHistory>> {
        let Some(_) = document.release() else { return Ok(None) };
        let mut history = home()?.history()?;
        history.admit(policy, document)?;
        Ok(Some(history))
    }
}

/// A handle comes first, so that no file with its name can stand in for it.
fn trusted_key(text: &Path) -> Result<TrustedKey> {
    match text.to_string_lossy().parse() {
        Ok(handle) => Ok(TrustedKey::Handle(handle)),
        Err(error) if text.to_string_lossy().starts_with("bciq") && !text.exists() => {
            Err(Failure::usage(format!("--trust: {error}")))
        }
        Err(_) => Ok(read_public_key(text)?.into()),
    }
}
