//! Warnings about what came with accepted documents but was not checked.

use crate::{Events, Warning};
use npamp_crypto::ProofAlg;
use npamp_trust::{Assurance, Verdict, Verified};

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
