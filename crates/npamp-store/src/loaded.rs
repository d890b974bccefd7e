//! What a load found, and whether it may take the place of an earlier one.

use std::collections::BTreeMap;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Role, parse_json};
use npamp_crypto::{KeyAlg, ProofAlg, PublicKey};
use npamp_model::Findings;
use npamp_trust::{KeyBinding, Release, Revocation, Signed};
use serde::de::IgnoredAny;

use crate::error::Cause;
use crate::view::Top;
use crate::{Error, Layout};

/// What a folder held at one moment. Nothing in it is verified against a trusted key.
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
    /// What following the references found, if they were followed.
    pub crawled: Findings,
    /// If npamp stored the folder, in which layout.
    pub layout: Option<Layout>,
    /// The name that its release and its listing are called after: the main document's, or its usual one.
    pub anchor: String,
    pub(crate) top: Top,
    pub(crate) notes: Notes,
    /// The signatures, outside proofs, keys and key bindings that were read, by path.
    pub(crate) proof_files: BTreeMap<String, Bytes>,
}

/// A kind of thing that a load finds amiss.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Finding {
    /// What a loader would read beyond the bundle: an absent source, or a reference that leads elsewhere.
    Uncovered,
    /// A reference that reaches a file. It is uncovered too where no listing counts, as under raw signatures.
    Referenced,
    /// A file that lies among the listed ones, and that a reader could take for one of them.
    Unlisted,
    /// The path of a file or folder that a reader finds in a whole folder, and that its new tree leaves out.
    LeftOut,
    /// A second, different file that could be taken for a source.
    Ambiguous,
    /// Anything else that the publisher should hear.
    Warning,
    /// A release or a listing that is known not to hold.
    Stale,
    /// A raw signature that does not hold, which a new release would not mend.
    StaleSignature,
    /// A revocation that cannot be read, or does not hold.
    DamagedRevocation,
    /// Why the bundle has no tree, though it must have one.
    LostTree,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    /// No text is printable yet.
    texts: Vec<(Finding, String)>,
    /// The ids of the sources that should be there, and are not.
    pub(crate) missing: Vec<String>,
}

impl Notes {
    pub(crate) fn add(&mut self, kind: Finding, text: String) {
        self.texts.push((kind, text));
    }

    pub(crate) fn add_all(&mut self, kind: Finding, texts: impl IntoIterator<Item = String>) {
        self.texts.extend(texts.into_iter().map(|text| (kind, text)));
    }

    pub(crate) fn of(&self, kinds: &[Finding]) -> Vec<String> {
        let found = self.texts.iter().filter(|(kind, _)| kinds.contains(kind));
        found.map(|(_, text)| text.clone()).collect()
    }

    pub(crate) fn stale(&self) -> Vec<String> {
        use Finding::{DamagedRevocation, LostTree, Stale, StaleSignature};
        self.of(&[Stale, StaleSignature, DamagedRevocation, LostTree])
    }
}

impl Loaded {
    /// What was found of these kinds, each naming its file. No text is printable yet.
    pub fn found(&self, kinds: &[Finding]) -> Vec<String> {
        self.notes.of(kinds)
    }

    /// Each proof that is known not to hold, naming the file that changed.
    pub fn stale(&self) -> Vec<String> {
        self.notes.stale()
    }

    /// What its publisher should hear, besides what is stale or uncovered.
    pub fn warnings(&self) -> Vec<String> {
        self.found(&[Finding::Warning, Finding::Ambiguous])
    }

    /// Whether it matches a release, and so cannot be half of a copy.
    pub fn is_whole(&self) -> bool {
        self.release.is_some() && self.stale().is_empty()
    }

    /// Whether it has a tree, or [should have](Finding::LostTree).
    pub fn needs_tree(&self) -> bool {
        self.bundle.tree.is_some() || !self.found(&[Finding::LostTree]).is_empty()
    }
    /// The path that a listing of its tree would give the folder's file at `path`, if it could have that.
    pub fn path_in_tree(&self, path: &str) -> Option<String> {
        self.top.path_in_tree(path)
    }

    /// Where the folder has the file that its listing has at `path`.
    pub fn file_of(&self, path: &str) -> String {
        self.top.locate(path)
    }

    /// All that its publisher should hear.
    pub fn remarks(&self) -> Vec<String> {
        [self.found(&[Finding::Uncovered]), self.warnings()].concat()
    }

    /// Refuses it if a proof is stale.
    pub fn fresh(self) -> Result<Self, Error> {
        let stale = self.stale();
        if stale.is_empty() { Ok(self) } else { Err(Error::Stale(stale)) }
    }

    /// Refuses it if it is stale, or looks like a half-copied successor of `previous`.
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
        if let Some(id) = self.notes.missing.iter().find(|id| previous.sources.contains_key(*id)) {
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
