//! What a policy established about a set.

use std::collections::BTreeSet;

use crate::Release;
use crate::vouching::Tally;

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

/// What was established about a set that met its policy.
pub(crate) struct Finding {
    pub(crate) assurance: Assurance,
    pub(crate) tally: Tally,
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
            heeds_release: true,
            needed_proofs: BTreeSet::new(),
        }
    }
}
