use std::path::PathBuf;

use npamp_store::read_file;
use npamp_trust::npamp_oms::Signer;
use npamp_trust::{Identity, Policy, TrustedKey};

use crate::keys::Trusted;
use crate::{Misuse, Result, keys, sigstore};

/// A [`Policy`] as people write it, with keys named by file or by handle.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Requirement {
    /// Each is a public key's file, or its handle. One may be an ECDSA key, for an OMS signature.
    ///
    /// With none, no identity and no roots, no author is checked.
    pub keys: Vec<PathBuf>,
    /// A file of root certificates, one of which must be behind the folder's OMS signature.
    pub roots: Option<PathBuf>,
    /// The name of a release that must be current.
    pub release: Option<String>,
    /// How many of the keys must sign. By default all.
    pub threshold: Option<usize>,
    /// The Sigstore identity that must have signed too, exactly as its certificate names it.
    pub identity: Option<String>,
    /// The URL of that identity's issuer.
    pub issuer: Option<String>,
    /// A `trusted_root.json` to use in place of the built-in one.
    pub sigstore_root: Option<PathBuf>,
}

/// A requirement whose files have been read.
pub(crate) struct Resolved<'a> {
    pub(crate) keys: Vec<TrustedKey>,
    pub(crate) oms_signers: Vec<Signer>,
    pub(crate) release: Option<&'a str>,
    pub(crate) threshold: Option<usize>,
    pub(crate) identity: Option<&'a str>,
    pub(crate) issuer: Option<&'a str>,
    pub(crate) sigstore_root: Option<Vec<u8>>,
}

impl Requirement {
    /// Reads the keys, and refuses a policy that nothing could meet. It blocks.
    pub fn policy(&self) -> Result<Policy> {
        let read_root = |path| read_file(path, MAX_SIGSTORE_ROOT_LEN);
        let (mut keys, mut oms_signers) = (Vec::new(), Vec::new());
        for name in &self.keys {
            match keys::trusted(name)? {
                Trusted::Key(key) => keys.push(key),
                Trusted::Ecdsa { signer, .. } => oms_signers.push(signer),
            }
        }
        if let Some(file) = &self.roots {
            let roots = Signer::roots_in_pem(&read_file(file, MAX_ROOTS_LEN)?);
            oms_signers.push(
                roots.map_err(|cause| Misuse::OmsSigner {
                    what: "the file of roots".into(),
                    cause,
                })?,
            );
        }
        let resolved = Resolved {
            keys,
            oms_signers,
            release: self.release.as_deref(),
            threshold: self.threshold,
            identity: self.identity.as_deref(),
            issuer: self.issuer.as_deref(),
            sigstore_root: self.sigstore_root.as_deref().map(read_root).transpose()?,
        };
        Ok(resolved.policy()?)
    }
}

impl Resolved<'_> {
    pub(crate) fn policy(self) -> Result<Policy, Misuse> {
        let has_keys = !self.keys.is_empty();
        let mut policy =
            if has_keys { Policy::signed_by(self.keys) } else { Policy::digest_only() };
        match (self.identity, self.issuer) {
            (Some(name), Some(issuer)) => {
                let identity = Identity { name: name.into(), issuer: issuer.into() };
                policy = sigstore::require(policy, identity, self.sigstore_root.as_deref())?;
            }
            (None, None) if self.sigstore_root.is_none() => {}
            _ => return Err(Misuse::HalfAnIdentity),
        }
        if let Some(needed) = self.threshold {
            if !has_keys {
                return Err(Misuse::NoTrustedKey);
            }
            policy = policy.threshold(needed);
        }
        if let Some(name) = self.release {
            if !policy.checks_authors() {
                return Err(Misuse::NoTrustedKey);
            }
            policy = policy.release(name);
        }
        // Last, since it can stand behind no release.
        for (number, signer) in self.oms_signers.into_iter().enumerate() {
            if number > 0 {
                return Err(Misuse::SeveralOmsSigners);
            }
            policy = policy.and_oms_by(signer);
        }
        policy.needed().map_err(Misuse::Policy)?;
        Ok(policy)
    }
}

pub(crate) const MAX_SIGSTORE_ROOT_LEN: u64 = 1 << 20;
const MAX_ROOTS_LEN: u64 = 1 << 20;
