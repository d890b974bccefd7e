use std::path::{Path, PathBuf};

use npamp_trust::{Policy, TrustedKey};

use crate::{Misuse, Result, keys};

/// A [`Policy`] as people write it, with keys named by file or by handle.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Requirement {
    /// Each is a public key's file, or its handle. With none, no author is checked.
    pub keys: Vec<PathBuf>,
    /// The name of a release that must be current.
    pub release: Option<String>,
    /// How many of the keys must sign. By default all.
    pub threshold: Option<usize>,
}

impl Requirement {
    /// Reads the keys, and refuses a policy that nothing could meet. It blocks.
    pub fn policy(&self) -> Result<Policy> {
        if self.keys.is_empty() {
            if self.release.is_some() || self.threshold.is_some() {
                return Err(Misuse::NoTrustedKey.into());
            }
            return Ok(Policy::digest_only());
        }
        let keys = self.keys.iter().map(|key| trusted_key(key)).collect::<Result<Vec<_>>>()?;
        let mut policy = Policy::signed_by(keys);
        if let Some(name) = &self.release {
            policy = policy.release(name);
        }
        if let Some(needed) = self.threshold {
            policy = policy.threshold(needed);
        }
        policy.needed().map_err(Misuse::Policy)?;
        Ok(policy)
    }
}

/// A handle comes first, so that no file with its name can stand in for it.
fn trusted_key(name: &Path) -> Result<TrustedKey> {
    let text = name.to_string_lossy();
    match text.parse() {
        Ok(handle) => Ok(TrustedKey::Handle(handle)),
        Err(error) if text.starts_with(HANDLE_START) && !name.exists() => {
            Err(Misuse::Handle(error).into())
        }
        Err(_) => Ok(keys::read_public(name)?.into()),
    }
}

const HANDLE_START: &str = "bciq";
