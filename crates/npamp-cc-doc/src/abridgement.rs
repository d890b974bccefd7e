//! Leaving out of a source what its requester says that it has.
//!
//! The requester names what it has by digest, and puts it back before anything is verified. So a
//! producer can leave out nothing else, and gains nothing by lying.

use std::sync::Arc;

use npamp_crypto::{ProofAlg, Registry};

use crate::{BindingFault, DocumentSet, Error, Proof, Selector};

/// What a consumer has of a source before it asks for it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Known<'a> {
    /// The main document, whose proofs the source may share.
    pub main: &'a DocumentSet,
    /// The source's octets, if the consumer has them and knows them to be current.
    pub document: Option<&'a DocumentSet>,
}

impl<'a> Known<'a> {
    /// The proofs of `main`, and perhaps the source's own octets.
    pub fn new(main: &'a DocumentSet, document: Option<&'a DocumentSet>) -> Self {
        Self { main, document }
    }

    /// Has a pull say what need not be sent.
    pub fn declare(&self, selector: &mut Selector) {
        if !self.main.proofs().is_empty() {
            selector.held_proofs = Some(self.main.proofs_sha256().hex());
        }
        selector.held_document = self.document.map(|document| document.sha256().hex());
    }

    /// The whole set, from the answer to such a pull. That may have been whole already.
    pub fn restore(&self, answer: &DocumentSet, registry: &Registry) -> Result<DocumentSet, Error> {
        let document = match self.document {
            Some(held) if answer.octets().is_empty() => {
                let alg = answer.digest().alg();
                let digest = if registry.is_own_sha256(alg) {
                    held.sha256()
                } else {
                    registry.digest(alg, held.octets()).ok_or(BindingFault::DigestAlg(alg))?
                };
                answer.with_document(held.octets().clone(), digest, registry)
            }
            _ => answer.without_proofs(),
        };
        let proofs = answer.proofs().iter().map(|proof| self.meant_by(proof).unwrap_or(proof));
        document.with_proofs(proofs.cloned())
    }

    fn meant_by(&self, proof: &Proof) -> Option<&'a Proof> {
        match (proof.alg, &proof.octets[..]) {
            (ProofAlg::HELD_PROOF, &[position]) => self.main.shared_proofs().nth(position.into()),
            _ => None,
        }
    }
}

/// `source` without what `selector` says is held: a stand-in for each proof that `main` has too,
/// and an empty document. A digest that is not of what is served now spares nothing.
pub(crate) fn abridge(
    source: &Arc<DocumentSet>,
    main: &DocumentSet,
    selector: &Selector,
) -> Arc<DocumentSet> {
    let has_proofs =
        selector.held_proofs.as_ref().is_some_and(|held| *held == main.proofs_sha256().hex());
    let has_document =
        selector.held_document.as_ref().is_some_and(|held| *held == source.sha256().hex());
    if !has_proofs && !has_document {
        return source.clone();
    }
    let mut abridged = source.without_proofs();
    // A digest that only the caller's registry knows cannot be taken of nothing here.
    let (alg, registry) = (source.digest().alg(), Registry::default());
    if has_document
        && let Some(digest) = registry.digest(alg, &[])
        && digest.name() == source.digest().name()
    {
        abridged = source.with_document(Default::default(), digest, &registry);
    }
    for (index, proof) in source.proofs().iter().enumerate() {
        match main.shared_proofs().position(|shared| shared == proof) {
            Some(position) if has_proofs => {
                abridged.push_proof(Proof::new(ProofAlg::HELD_PROOF, vec![position as u8]));
            }
            _ => abridged.push_proof_of(source, index),
        }
    }
    Arc::new(abridged)
}
