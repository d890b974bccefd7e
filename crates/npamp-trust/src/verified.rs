//! What a policy established about a set. Only a policy can make a [`Verified`].

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Mapping};
use npamp_crypto::PeerHandle;
use npamp_oms::Manifest;

use crate::evidence::Evidence;
use crate::retention::Retention;
use crate::vouching::Tally;
use crate::{Identity, Refusal, Release, Revocations, Signer, Verdict};

/// A document that matches its digest and met the caller's policy.
#[derive(Clone, Debug)]
pub struct Verified {
    set: Arc<DocumentSet>,
    /// What a release of its mapping gives as its format.
    format: &'static str,
    vouched_set: Arc<DocumentSet>,
    dropped_proofs: usize,
    assurance: Assurance,
    heeds_release: bool,
    signers: Vec<Signer>,
    vouched_by: Vec<PeerHandle>,
    oms_signer: Option<npamp_oms::Signer>,
    manifest: Option<Arc<Manifest>>,
    identity: Option<Identity>,
    revocations: Revocations,
    valid_until: Option<SystemTime>,
    verdicts: Vec<Verdict>,
}

impl Verified {
    pub(crate) fn new(
        set: Arc<DocumentSet>,
        mapping: &dyn Mapping,
        evidence: &Evidence<'_>,
        finding: Finding,
        retention: &Retention<'_>,
    ) -> Self {
        let Finding {
            assurance,
            tally,
            identity,
            oms_signer,
            manifest,
            revocations,
            heeds_release,
            ..
        } = finding;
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

        expiries.extend(manifest.as_ref().and_then(|manifest| manifest.valid_until()));
        let dropped_proofs = retention.dropped();
        let vouched_set =
            if dropped_proofs == 0 { set.clone() } else { Arc::new(retention.reduced_set()) };

        Self {
            set,
            format: mapping.file_name(),
            vouched_set,
            dropped_proofs,
            assurance,
            heeds_release,
            vouched_by: tally.signers.iter().map(|signer| signer.trusted).collect(),
            signers: tally.signers,
            oms_signer,
            manifest,
            identity,
            revocations,
            valid_until: expiries.into_iter().min(),
            verdicts,
        }
    }

    /// The document.
    pub fn octets(&self) -> &Bytes {
        self.set.octets()
    }

    /// The document with its digest, media type and proofs, as it came. Anyone may have added proofs.
    pub fn set(&self) -> &Arc<DocumentSet> {
        &self.set
    }

    /// The set to store or serve on. It meets the same policy again.
    ///
    /// It has the proofs that were relied on and at most 16 others, signatures first. Under a policy
    /// with keys, its release stays only if it lists the document and a trusted key vouches for it.
    /// Under one without, the release stays as it is, with up to 16 bindings of its signers besides.
    pub fn vouched_set(&self) -> Arc<DocumentSet> {
        self.vouched_set.clone()
    }

    /// How many of the set's proofs [`vouched_set`](Self::vouched_set) leaves out.
    pub fn dropped_proofs(&self) -> usize {
        self.dropped_proofs
    }

    /// The ids of the sources that go with this main document, sorted and each once.
    ///
    /// They are its release's if that met the policy, or if the policy has no keys. Otherwise they
    /// are those that `mapping` finds in the document, and none if it has another shape. The caller
    /// applies [`Bundle::MAX_SOURCES`](npamp_cc_doc::Bundle::MAX_SOURCES).
    pub fn source_ids(&self, mapping: &dyn Mapping) -> Vec<String> {
        let release = match &self.assurance {
            Assurance::Release(release) => Some(release.clone()),
            Assurance::Signature => None,
            Assurance::Digest => match Release::carried_by(&self.set) {
                Ok(Some(signed)) => Some(signed.unverified().clone()),
                Ok(None) | Err(_) => None,
            },
        };
        if let Some(release) = release {
            return release.source_ids().map(str::to_owned).collect();
        }
        let named = mapping.sources(self.octets()).unwrap_or_default();
        let ids: BTreeSet<_> = named.into_iter().map(|source| source.id).collect();
        ids.into_iter().filter(|id| !id.is_empty()).collect()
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

    /// The trusted identity that vouches for it.
    pub fn identity(&self) -> Option<&Identity> {
        self.identity.as_ref()
    }

    /// The trusted key or roots behind its OMS signature.
    pub fn oms_signer(&self) -> Option<&npamp_oms::Signer> {
        self.oms_signer.as_ref()
    }

    /// The files that its OMS signature lists, if that met the policy and can vouch for them.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_deref()
    }

    /// The trusted keys' revocations that were applied.
    pub fn revocations(&self) -> &Revocations {
        &self.revocations
    }

    /// Refuses it if it rests on a key that `known` revokes, as a policy that knew of that would have.
    pub fn check_not_revoked(&self, known: &Revocations) -> Result<(), Refusal> {
        for signer in &self.signers {
            if let Some(failure) = known.failure_of(signer.id()) {
                return Err(Refusal::Revoked { root: signer.trusted, failure });
            }
        }
        Ok(())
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

    pub(crate) fn format(&self) -> &'static str {
        self.format
    }

    pub(crate) fn heeds_release(&self) -> bool {
        self.heeds_release
    }
}

/// How much a policy established.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Assurance {
    /// The octets match their digest. No author was checked.
    Digest,
    /// The trusted authors signed these octets, under some name and at some time.
    Signature,
    /// The trusted authors released these octets in this role, and the release has not expired.
    Release(Release),
}

/// What was established about a set that met its policy.
pub(crate) struct Finding {
    pub(crate) assurance: Assurance,
    pub(crate) tally: Tally,
    pub(crate) identity: Option<Identity>,
    pub(crate) oms_signer: Option<npamp_oms::Signer>,
    /// What an OMS signature lists, unless another author that is required has signed only the one document.
    pub(crate) manifest: Option<Arc<Manifest>>,
    /// Those of the trusted keys, whether the set carried them or the policy knew them.
    pub(crate) revocations: Revocations,
    /// Whether the set's release has any say: a trusted key vouches for it, or no author is checked.
    pub(crate) heeds_release: bool,
    /// The indices of the proofs that it takes to find all this again.
    pub(crate) needed_proofs: BTreeSet<usize>,
}

impl Finding {
    pub(crate) fn digest_only() -> Self {
        Self {
            assurance: Assurance::Digest,
            tally: Tally::default(),
            identity: None,
            oms_signer: None,
            manifest: None,
            revocations: Revocations::default(),
            heeds_release: true,
            needed_proofs: BTreeSet::new(),
        }
    }

    /// Adds proofs that were checked and hold.
    pub(crate) fn rely_on(&mut self, proofs: impl IntoIterator<Item = usize>) {
        for index in proofs {
            self.needed_proofs.insert(index);
            self.tally.relied_on.insert(index);
            self.tally.valid_proofs.push(index);
        }
    }

    /// What two authors establish together.
    ///
    /// That is a release only if both signed it, or if one did and the other signed each file by OMS.
    pub(crate) fn and(mut self, other: Self) -> Self {
        let has_only_the_document =
            |it: &Self| it.assurance == Assurance::Signature && it.manifest.is_none();
        if has_only_the_document(&self) || has_only_the_document(&other) {
            (self.assurance, self.manifest) = (Assurance::Signature, None);
        } else {
            self.manifest = self.manifest.or(other.manifest);
        }
        self.heeds_release |= other.heeds_release;
        self.identity = self.identity.or(other.identity);
        self.oms_signer = self.oms_signer.or(other.oms_signer);
        self.rely_on(other.needed_proofs);
        self
    }
}
