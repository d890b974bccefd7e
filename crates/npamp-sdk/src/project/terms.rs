//! A pin's trust policy, in the form in which it is locked and compared.

use std::collections::BTreeSet;
use std::path::Path;

use data_encoding::BASE64;
use npamp_crypto::{Digest, PeerHandle};
use npamp_store::read_file;
use npamp_trust::npamp_oms::Signer;
use npamp_trust::{Policy, TrustedKey};
use serde::{Deserialize, Serialize};

use crate::Misuse;
use crate::requirement::{MAX_SIGSTORE_ROOT_LEN, Resolved};

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Terms {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) trust: BTreeSet<String>,
    /// Root certificates for an OMS signature, each as DER in base64.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) trust_cert: BTreeSet<String>,
    /// The key for one, likewise.
    pub(super) trust_ecdsa: Option<String>,
    pub(super) threshold: Option<u32>,
    pub(super) release: Option<String>,
    pub(super) trust_identity: Option<String>,
    pub(super) trust_issuer: Option<String>,
    pub(super) sigstore_root: Option<SigstoreRoot>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) keep_external: bool,
    /// JSON pointers into the main document.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) ignore: BTreeSet<String>,
    /// Where it is kept in place of `pinned/NAME`, from the project's top.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) into: Vec<String>,
}

/// Whoever can change this file can sign as anyone, so its digest is part of the policy.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SigstoreRoot {
    path: String,
    sha256: String,
}

impl Terms {
    /// It may read one file of the project at `root`.
    pub(super) fn policy(&self, root: &Path) -> Result<Policy, Misuse> {
        let key = |handle: &String| {
            handle.parse::<PeerHandle>().map(TrustedKey::from).map_err(Misuse::Handle)
        };
        let resolved = Resolved {
            keys: self.trust.iter().map(key).collect::<Result<_, _>>()?,
            oms_signers: self.oms_signers()?,
            release: self.release.as_deref(),
            threshold: self.threshold.map(|needed| needed as usize),
            identity: self.trust_identity.as_deref(),
            issuer: self.trust_issuer.as_deref(),
            sigstore_root: self.sigstore_root.as_ref().map(|file| file.read(root)).transpose()?,
        };
        resolved.policy()
    }

    pub(super) fn oms_signers(&self) -> Result<Vec<Signer>, Misuse> {
        let der = |text: &String| BASE64.decode(text.as_bytes()).unwrap_or_default();
        let unfit = |key: &'static str| {
            move |cause| Misuse::OmsSigner {
                what: format!("{key}, which must be DER in base64,"),
                cause,
            }
        };
        let key = self
            .trust_ecdsa
            .as_ref()
            .map(|key| Signer::key(der(key)).map_err(unfit("trust-ecdsa")));
        let roots = || {
            Signer::roots(self.trust_cert.iter().map(der).collect()).map_err(unfit("trust-cert"))
        };
        key.into_iter().chain((!self.trust_cert.is_empty()).then(roots)).collect()
    }

    /// Whether the value at `pointer` is under one that is ignored.
    pub(super) fn ignores(&self, pointer: &str) -> bool {
        let below = |ignored: &String| pointer.strip_prefix(ignored);
        self.ignore.iter().filter_map(below).any(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub(super) fn checks_authors(&self) -> bool {
        let has_oms_signer = !self.trust_cert.is_empty() || self.trust_ecdsa.is_some();
        !self.trust.is_empty() || self.trust_identity.is_some() || has_oms_signer
    }

    pub(super) fn shares_an_author(&self, other: &Self) -> bool {
        let has_same_identity = self.trust_identity.is_some()
            && self.trust_identity == other.trust_identity
            && self.trust_issuer == other.trust_issuer;
        has_same_identity || !self.trust.is_disjoint(&other.trust)
    }

    /// For a reviewer.
    pub(super) fn in_words(&self) -> String {
        let external =
            if self.keep_external { "; a loader may read what is not pinned" } else { "" };
        let ignored =
            self.ignore.iter().map(|pointer| format!("; a change of {pointer:?} alone is ignored"));
        format!("{}{external}{}", self.authors_in_words(), String::from_iter(ignored))
    }

    fn authors_in_words(&self) -> String {
        let mut authors = Vec::new();
        if !self.trust.is_empty() {
            let needed = self.threshold.map_or_else(|| "all".into(), |needed| needed.to_string());
            let keys: Vec<_> = self.trust.iter().map(String::as_str).collect();
            authors.push(format!("{needed} of {}", keys.join(" ")));
        }
        if let (Some(identity), Some(issuer)) = (&self.trust_identity, &self.trust_issuer) {
            let root = self
                .sigstore_root
                .as_ref()
                .map(|root| format!(" under {:?}, sha256:{}", root.path, root.sha256));
            authors.push(format!("{identity:?} of {issuer:?}{}", root.unwrap_or_default()));
        }
        authors.extend(self.oms_signers().unwrap_or_default().iter().map(ToString::to_string));
        if authors.is_empty() {
            return "no signature is required".into();
        }
        let release = self.release.as_ref().map(|name| format!(", in a release named {name:?}"));
        format!("signed by {}{}", authors.join(" and "), release.unwrap_or_default())
    }

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl SigstoreRoot {
    /// The file at `path` in the project, as it is now.
    pub(super) fn at(root: &Path, path: &str) -> Result<Self, Misuse> {
        Ok(Self { path: path.into(), sha256: Digest::sha256(&read_regular(root, path)?).hex() })
    }

    fn read(&self, root: &Path) -> Result<Vec<u8>, Misuse> {
        let octets = read_regular(root, &self.path)?;
        if Digest::sha256(&octets).hex() != self.sha256 {
            return Err(Misuse::Sigstore(format!(
                "the sigstore-root {:.200?} has changed",
                self.path
            )));
        }
        Ok(octets)
    }
}

/// In a clone, the path may lead to a terminal or a pipe.
fn read_regular(root: &Path, path: &str) -> Result<Vec<u8>, Misuse> {
    let file = root.join(path);
    if !file.is_file() {
        return Err(Misuse::Sigstore(format!("the sigstore-root {path:.200?} is not a file")));
    }
    read_file(&file, MAX_SIGSTORE_ROOT_LEN).map_err(|error| Misuse::Sigstore(error.to_string()))
}
