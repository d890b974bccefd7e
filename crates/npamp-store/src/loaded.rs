use std::collections::BTreeMap;

use npamp_cc_doc::{Bundle, DocumentSet, Role, parse_json};
use npamp_trust::{Release, Signed};
use serde::de::IgnoredAny;

use crate::Error;

/// A snapshot of a folder. Nothing in it is verified against a trusted key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The documents and their proofs.
    pub bundle: Bundle,
    /// The file that each came from, relative to the folder.
    pub files: BTreeMap<Role, String>,
    /// The release beside the main document, if there is one that can be read.
    pub release: Option<Signed<Release>>,
    /// What the publisher should hear, such as an absent source. It is not yet printable.
    pub warnings: Vec<String>,
    /// The signatures and releases that are known not to hold, each naming the file that changed.
    pub stale: Vec<String>,
    pub(crate) missing: Vec<String>,
}

impl Loaded {
    /// Refuses a snapshot with a stale proof.
    pub fn fresh(self) -> Result<Self, Error> {
        if self.stale.is_empty() { Ok(self) } else { Err(Error::Stale(self.stale)) }
    }

    /// Refuses a snapshot that is stale, or that looks like a half-copied successor of `previous`.
    pub fn replacing(self, previous: &Bundle) -> Result<Self, Error> {
        let loaded = self.fresh()?;
        if loaded.release.is_some() {
            return Ok(loaded);
        }
        let half_copied =
            |role: &Role, reason: &str| Err(Error::invalid(&loaded.files[role], reason));
        if !matches!(Release::carried_by(&previous.main), Ok(None)) {
            return half_copied(&Role::Main, "it has lost its release");
        }
        if let Some(id) = loaded.missing.iter().find(|id| previous.sources.contains_key(*id)) {
            return half_copied(&Role::Main, &format!("it has lost source {id:?}"));
        }
        for (role, set) in loaded.bundle.sets() {
            let Ok(old) = previous.get(Some(&role)) else { continue };
            if signature_kinds(old).any(|kind| signature_kinds(set).all(|found| found != kind)) {
                return half_copied(&role, "it has lost a signature");
            }
            if !is_whole(set) && is_whole(old) {
                return half_copied(&role, "it is empty, or no longer valid JSON");
            }
        }
        Ok(loaded)
    }
}

fn signature_kinds(set: &DocumentSet) -> impl Iterator<Item = npamp_crypto::KeyAlg> {
    set.proofs().iter().filter_map(|proof| proof.alg.key_alg(proof.octets.len()))
}

fn is_whole(set: &DocumentSet) -> bool {
    match set.media_type() {
        "application/json" => parse_json::<IgnoredAny>(set.octets()).is_ok(),
        _ => !set.octets().is_empty(),
    }
}
