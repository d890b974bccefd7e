//! Warnings about what came with accepted documents but was not checked, or did not come.

use npamp_cc_doc::Mapping;
use npamp_crypto::ProofAlg;
use npamp_store::has_references;
use npamp_trust::{Assurance, Verdict, Verified, VerifiedBundle};

use crate::report::References;
use crate::{Events, Warning};

pub(crate) fn unchecked_proofs<'a>(
    documents: impl IntoIterator<Item = &'a Verified>,
    events: &Events,
) {
    let mut is_signed = false;
    for document in documents {
        unsupported_proofs(document, events);
        is_signed |= has_unchecked_author(document);
    }
    if is_signed {
        events.warn(Warning::SignatureUnchecked);
    }
}

pub(crate) fn absent_sources(mapping: &dyn Mapping, all: &VerifiedBundle, events: &Events) {
    for source in mapping.sources(all.main().octets()).unwrap_or_default() {
        if !source.optional && !all.bundle().sources.contains_key(&source.id) {
            events.warn(Warning::SourceAbsent(source.id));
        }
    }
}

/// Says so if references were not checked, and passes the report on.
pub(crate) fn references(references: Option<References>, events: &Events) -> Option<References> {
    if references == Some(References::NOT_CHECKED) {
        events.warn(Warning::ReferencesNotChecked);
    }
    references
}

/// As [`references`], for a fetch. An origin can leave out both the release and the listing, and
/// then only the documents show that there are references.
pub(crate) fn fetched_references(
    all: &VerifiedBundle,
    mapping: &dyn Mapping,
    events: &Events,
) -> Option<References> {
    references(find_references(all, mapping), events)
}

/// Without a listing, this parses every document.
pub(crate) fn find_references(all: &VerifiedBundle, mapping: &dyn Mapping) -> Option<References> {
    let unlisted = || has_references(mapping, all.bundle()).then_some(References::NOT_CHECKED);
    References::of(all.references()).or_else(unlisted)
}

pub(crate) fn unsupported_proofs(document: &Verified, events: &Events) {
    let proofs = document.set().proofs().iter().zip(document.verdicts()).enumerate();
    let unsupported = proofs.filter(|(_, (_, verdict))| **verdict == Verdict::Unsupported);
    for (index, (proof, _)) in unsupported.take(WARNINGS_A_DOCUMENT) {
        events.warn(Warning::ProofUnsupported { index, alg: proof.alg });
    }
}

fn has_unchecked_author(document: &Verified) -> bool {
    *document.assurance() == Assurance::Digest
        && document.set().proofs().iter().any(|proof| {
            [ProofAlg::RELEASE, ProofAlg::SIGSTORE].contains(&proof.alg)
                || proof.alg.key_alg(proof.octets.len()).is_some()
        })
}

/// A stranger chooses how many there are. The report has the verdict of each.
const WARNINGS_A_DOCUMENT: usize = 8;
