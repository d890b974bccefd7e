//! A main document and its sources, verified together.

use std::sync::Arc;
use std::time::SystemTime;

use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role};

use crate::checks::Checks;
use crate::{References, Refusal, Release, Verified, tree};

/// A main document and its sources, each verified, and all of one release if there is one.
#[derive(Clone, Debug)]
pub struct VerifiedBundle {
    bundle: Bundle,
    main: Verified,
    sources: Vec<VerifiedSource>,
    references: References,
}

#[derive(Clone, Debug)]
struct VerifiedSource {
    role: Role,
    document: Verified,
}

impl VerifiedBundle {
    /// Verifies each set with `verify`, and that all belong to the same release or to none.
    ///
    /// Every document must pass `verify` on its own, so a release can only add refusals here.
    pub(crate) fn check(
        bundle: Bundle,
        mapping: &dyn Mapping,
        checks: &mut Checks,
        verify: impl Fn(Arc<DocumentSet>, &Role, &mut Checks) -> Result<Verified, Refusal>,
    ) -> Result<Self, Refusal> {
        let main = verify(bundle.main.clone(), &Role::Main, checks)?;

        let release = heeded_release(&main, checks)?;
        if let Some(release) = &release {
            release.check_bundle(mapping, &bundle)?;
            for (id, set) in &bundle.sources {
                if carried_release(set, checks)?.as_ref() != Some(release) {
                    return Err(Refusal::MixedRelease(id.clone()));
                }
            }
        }

        let mut sources = Vec::new();
        for (id, set) in &bundle.sources {
            let role = Role::Source(id.clone());
            let document = verify(set.clone(), &role, checks)
                .map_err(|refusal| Refusal::Source(id.clone(), Box::new(refusal)))?;

            // The same statement with other signatures is another release.
            let same_heeded = heeded_release(&document, checks)? == release;
            let same_met = document.release() == main.release();
            if !same_heeded || !same_met {
                return Err(Refusal::MixedRelease(id.clone()));
            }
            sources.push(VerifiedSource { role, document });
        }

        let references = main.verify_tree(bundle.tree.as_ref())?;
        if let Some(checked) = references.tree() {
            bundle
                .sets()
                .try_for_each(|(role, set)| tree::check_root(checked.listing(), &role, set))?;
        }
        Ok(Self { bundle, main, sources, references })
    }

    /// The main document.
    pub fn main(&self) -> &Verified {
        &self.main
    }

    /// Every document with its role, the main one first.
    pub fn documents(&self) -> impl Iterator<Item = (&Role, &Verified)> {
        let sources = self.sources.iter().map(|source| (&source.role, &source.document));
        std::iter::once((&Role::Main, &self.main)).chain(sources)
    }

    /// What was established of the files that references reach.
    pub fn references(&self) -> &References {
        &self.references
    }

    /// The earliest [`Verified::valid_until`] of the documents.
    pub fn valid_until(&self) -> Option<SystemTime> {
        self.documents().filter_map(|(_, document)| document.valid_until()).min()
    }

    /// The sets as they came, with whatever proofs anyone added.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    /// The sets to store or serve on: each document's [`Verified::vouched_set`], and a tree only
    /// if it was checked.
    pub fn vouched_bundle(&self) -> Bundle {
        let mut bundle = Bundle::new(self.main.vouched_set());
        for source in &self.sources {
            if let Role::Source(id) = &source.role {
                bundle.sources.insert(id.clone(), source.document.vouched_set());
            }
        }
        bundle.tree = self.references.tree().map(|checked| checked.tree().clone());
        bundle
    }

    /// How many proofs [`vouched_bundle`](Self::vouched_bundle) leaves out, over all its sets.
    pub fn dropped_proofs(&self) -> usize {
        self.documents().map(|(_, document)| document.dropped_proofs()).sum()
    }
}

/// The set's release, unless only strangers signed it. A malformed one is refused either way.
fn heeded_release(document: &Verified, checks: &mut Checks) -> Result<Option<Release>, Refusal> {
    let release = carried_release(document.set(), checks)?;
    if !document.heeds_release() {
        return Ok(None);
    }
    Ok(release)
}

fn carried_release(set: &DocumentSet, checks: &mut Checks) -> Result<Option<Release>, Refusal> {
    let Some(proof) = Release::only_proof(set).map_err(Refusal::MalformedRelease)? else {
        return Ok(None);
    };
    let signed = checks.parse_release(&proof.octets).map_err(Refusal::MalformedRelease)?;
    Ok(Some(signed.unverified().clone()))
}
