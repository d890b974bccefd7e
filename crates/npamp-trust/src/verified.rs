//! The documents that passed a policy. Only [`Policy`](crate::Policy) makes them.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Role};
use npamp_crypto::PeerHandle;

use crate::assurance::Finding;
use crate::evidence::Evidence;
use crate::{Assurance, Release, Signer, Verdict};

/// A document that matches its digest and met the caller's policy.
#[derive(Clone, Debug)]
pub struct Verified {
    set: Arc<DocumentSet>,
    assurance: Assurance,
    signers: Vec<Signer>,
    vouched_by: Vec<PeerHandle>,
    valid_until: Option<SystemTime>,
    verdicts: Vec<Verdict>,
}

impl Verified {
    pub(crate) fn new(set: Arc<DocumentSet>, evidence: &Evidence<'_>, finding: Finding) -> Self {
        let Finding { assurance, tally } = finding;
        let mut verdicts = evidence.verdicts.clone();
        for &index in &tally.valid_proofs {
            verdicts[index] = Verdict::Valid;
        }

        let mut expiries: Vec<_> =
            tally.signers.iter().filter_map(|signer| signer.binding_expires).collect();
        if let Some(release) = evidence.readable_release()
            && tally.relied_on.contains(&release.index)
        {
            expiries.push(release.content.unverified().expires());
        }

        Self {
            set,
            assurance,
            vouched_by: tally.signers.iter().map(|signer| signer.trusted).collect(),
            signers: tally.signers,
            valid_until: expiries.into_iter().min(),
            verdicts,
        }
    }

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

    /// Who signed for each of [`vouched_by`](Self::vouched_by), in the same order.
    ///
    /// Where several keys or bindings would do, these are the ones that last longest.
    pub fn signers(&self) -> &[Signer] {
        &self.signers
    }

    /// The first expiry among the signers' bindings, and the release if a signature on it counted.
    ///
    /// Verify again then. It is `None` if nothing that was relied on expires.
    pub fn valid_until(&self) -> Option<SystemTime> {
        self.valid_until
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

    /// The earliest [`Verified::valid_until`] of the documents.
    pub fn valid_until(&self) -> Option<SystemTime> {
        self.documents().filter_map(|(_, document)| document.valid_until()).min()
    }

    /// The sets, to store or serve on.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }
}
