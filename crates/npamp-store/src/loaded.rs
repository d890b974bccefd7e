use std::collections::BTreeMap;

use npamp_cc_doc::{Bundle, DocumentSet, Role, parse_json};
use npamp_crypto::{KeyAlg, ProofAlg};
use npamp_trust::{KeyBinding, Release, Signed};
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
    /// The warnings about a second, different file that could be taken for a source.
    pub rivals: Vec<String>,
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
        let half_copied =
            |role: &Role, reason: &str| Err(Error::invalid(&loaded.files[role], reason));
        if let Some(release) = &loaded.release {
            // A working key's release may be copied in before its binding.
            let roots: Vec<_> = bindings(&previous.main)
                .flat_map(|old| old.claimed_keys().cloned().collect::<Vec<_>>())
                .collect();
            let is_rooted = bindings(&loaded.bundle.main).next().is_some()
                || release.claimed_keys().any(|key| roots.contains(key));
            if !roots.is_empty() && !is_rooted {
                return half_copied(&Role::Main, "its release has lost its key binding");
            }
            return Ok(loaded);
        }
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

fn bindings(set: &DocumentSet) -> impl Iterator<Item = Signed<KeyBinding>> {
    let proofs = set.proofs().iter().filter(|proof| proof.alg == ProofAlg::KEY_BINDING);
    proofs.filter_map(|proof| Signed::from_json(&proof.octets).ok())
}

fn signature_kinds(set: &DocumentSet) -> impl Iterator<Item = KeyAlg> {
    set.proofs().iter().filter_map(|proof| proof.alg.key_alg(proof.octets.len()))
}

fn is_whole(set: &DocumentSet) -> bool {
    match set.media_type() {
        "application/json" => parse_json::<IgnoredAny>(set.octets()).is_ok(),
        _ => !set.octets().is_empty(),
    }
}
