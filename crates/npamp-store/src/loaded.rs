//! A snapshot of a folder, and whether it may take the place of another.

use std::collections::BTreeMap;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Findings, Role, parse_json};
use npamp_crypto::{KeyAlg, ProofAlg, PublicKey};
use npamp_trust::{KeyBinding, Release, Revocation, Signed};
use serde::de::IgnoredAny;

use crate::cause::Cause;
use crate::tree::Top;
use crate::{Error, Layout};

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
    /// Every key binding in the folder, whichever key it is for.
    pub bindings: Vec<Signed<KeyBinding>>,
    /// Every revocation in the folder that can be read.
    pub revocations: Vec<Signed<Revocation>>,
    /// What a loader would read beyond the bundle: absent sources, and references that lead elsewhere.
    pub uncovered: Vec<String>,
    /// The first few files that lie among the listed ones, and that a reader could take for theirs.
    pub unlisted: Vec<String>,
    /// What else the publisher should hear. No text here is printable yet.
    pub warnings: Vec<String>,
    /// The signatures and releases that are known not to hold, each naming the file that changed.
    pub stale: Vec<String>,
    /// Those of `stale` that are about raw signatures.
    pub stale_signatures: Vec<String>,
    /// Those of `stale` that are about revocations.
    pub damaged_revocations: Vec<String>,
    /// The warnings about a second, different file that could be taken for a source.
    pub rivals: Vec<String>,
    /// What following the references found, if they were followed.
    pub crawled: Option<Findings>,
    /// If npamp stored the folder, in which layout.
    pub layout: Option<Layout>,
    /// The name that its release and its listing are called after: the main document's, or its usual one.
    pub anchor: String,
    pub(crate) top: Top,
    pub(crate) missing: Vec<String>,
    /// The references that reach a file, each said as a gap.
    pub(crate) referenced: Vec<String>,
    /// The signatures, outside proofs, keys and key bindings that were read, by path.
    pub(crate) proof_files: BTreeMap<String, Bytes>,
}

impl Loaded {
    /// The path that a listing of its tree would give the folder's file at `path`, if it could have that.
    pub fn path_in_tree(&self, path: &str) -> Option<String> {
        self.top.path_in_tree(path)
    }

    /// Where the folder has the file that its listing has at `path`.
    pub fn file_of(&self, path: &str) -> String {
        self.top.locate(path)
    }

    /// All that its publisher should hear.
    pub fn remarks(&self) -> impl Iterator<Item = &String> {
        self.uncovered.iter().chain(&self.warnings)
    }

    /// What is [`uncovered`](Self::uncovered) where no listing counts, as under raw signatures.
    pub fn uncovered_without_listing(&self) -> Vec<String> {
        [&self.uncovered[..], &self.referenced].concat()
    }

    /// Refuses a snapshot with a stale proof.
    pub fn fresh(self) -> Result<Self, Error> {
        if self.stale.is_empty() { Ok(self) } else { Err(Error::Stale(self.stale)) }
    }

    /// Refuses a snapshot that is stale, or that looks like a half-copied successor of `previous`.
    pub fn replacing(self, previous: &Bundle) -> Result<Self, Error> {
        let loaded = self.fresh()?;
        match &loaded.release {
            // A release that is not stale shows that the documents are whole.
            Some(release) => loaded.check_still_rooted(release, previous)?,
            None => loaded.check_nothing_lost(previous)?,
        }
        Ok(loaded)
    }

    /// A working key's release may be copied in before its binding.
    fn check_still_rooted(
        &self,
        release: &Signed<Release>,
        previous: &Bundle,
    ) -> Result<(), Error> {
        let roots = root_keys(&previous.main);
        let has_binding = bindings(&self.bundle.main).next().is_some();
        let is_keyless = release.claimed_keys().next().is_none();
        let is_by_root = release.claimed_keys().any(|key| roots.contains(key));
        if roots.is_empty() || has_binding || is_by_root || is_keyless {
            return Ok(());
        }
        Err(Cause::LostBinding.about(&self.files[&Role::Main]))
    }

    fn check_nothing_lost(&self, previous: &Bundle) -> Result<(), Error> {
        let main = &self.files[&Role::Main];
        let had_release = !matches!(Release::carried_by(&previous.main), Ok(None));
        if had_release {
            return Err(Cause::LostRelease.about(main));
        }
        if let Some(id) = self.missing.iter().find(|id| previous.sources.contains_key(*id)) {
            return Err(Cause::LostSource(id.clone()).about(main));
        }
        for (role, new) in self.bundle.sets() {
            let Ok(old) = previous.get(Some(&role)) else { continue };
            check_successor(old, new).map_err(|cause| cause.about(&self.files[&role]))?;
        }
        Ok(())
    }
}

fn check_successor(old: &DocumentSet, new: &DocumentSet) -> Result<(), Cause> {
    let kinds: Vec<KeyAlg> = signature_kinds(new).collect();
    if signature_kinds(old).any(|kind| !kinds.contains(&kind)) {
        return Err(Cause::LostSignature);
    }
    if !is_whole(new) && is_whole(old) {
        return Err(Cause::Truncated);
    }
    Ok(())
}

/// The keys that the set's bindings claim to be signed by.
fn root_keys(set: &DocumentSet) -> Vec<PublicKey> {
    let mut roots = Vec::new();
    for binding in bindings(set) {
        roots.extend(binding.claimed_keys().cloned());
    }
    roots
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
