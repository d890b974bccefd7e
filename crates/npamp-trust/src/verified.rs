//! The documents that passed a policy. Only [`Policy`](crate::Policy) makes them.

use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Role};
use npamp_crypto::PeerHandle;

use crate::Release;

/// A document that matches its digest and met the caller's policy.
#[derive(Clone, Debug)]
pub struct Verified {
    pub(crate) set: Arc<DocumentSet>,
    pub(crate) assurance: Assurance,
    pub(crate) vouched_by: Vec<PeerHandle>,
    pub(crate) verdicts: Vec<Verdict>,
}

impl Verified {
    /// The document.
    pub fn octets(&self) -> &Bytes {
        self.set.octets()
    }

    /// The document with its digest, media type and proofs.
    pub fn set(&self) -> &Arc<DocumentSet> {
        &self.set
    }

    /// What was checked.
    pub fn assurance(&self) -> &Assurance {
        &self.assurance
    }

    /// The release, if that is what was checked.
    pub fn release(&self) -> Option<&Release> {
        match &self.assurance {
            Assurance::Release(release) => Some(release),
            Assurance::Digest | Assurance::Signature => None,
        }
    }

    /// The trusted keys that vouch for it, themselves or through a working key.
    pub fn vouched_by(&self) -> &[PeerHandle] {
        &self.vouched_by
    }

    /// One verdict for each of the set's proofs.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }
}

/// A main document and its sources, each verified, and all of one release if there is one.
#[derive(Clone, Debug)]
pub struct VerifiedBundle {
    pub(crate) bundle: Bundle,
    pub(crate) main: Verified,
    pub(crate) sources: Vec<VerifiedSource>,
}

#[derive(Clone, Debug)]
pub(crate) struct VerifiedSource {
    pub(crate) role: Role,
    pub(crate) document: Verified,
}

impl VerifiedBundle {
    /// The main document.
    pub fn main(&self) -> &Verified {
        &self.main
    }

    /// Every document with its role, the main one first.
    pub fn documents(&self) -> impl Iterator<Item = (&Role, &Verified)> {
        let sources = self.sources.iter().map(|source| (&source.role, &source.document));
        std::iter::once((&Role::Main, &self.main)).chain(sources)
    }

    /// The sets, to store or serve on.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }
}

/// How much a policy established.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Assurance {
    /// The octets match their digest. No author was checked.
    Digest,
    /// Trusted keys signed these octets, under some name and at some time.
    Signature,
    /// Trusted keys released these octets in this role, and the release has not expired.
    Release(Release),
}

/// What became of one proof.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// It was checked, and holds.
    Valid,
    /// Its kind is known, but the policy did not rely on it. It may be anyone's, or false.
    Unchecked,
    /// No verifier is registered for its kind: ProofUnsupported.
    Unsupported,
}
