//! What a policy established about a set.

use std::collections::BTreeSet;

use crate::vouching::Tally;
use crate::{Identity, Release, Revocations};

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

    /// What the keys and an identity establish together: a release only if both signed it.
    pub(crate) fn and(mut self, by_identity: Self) -> Self {
        if self.assurance != by_identity.assurance {
            self.assurance = Assurance::Signature;
        }
        self.heeds_release |= by_identity.heeds_release;
        self.identity = by_identity.identity;
        self.rely_on(by_identity.needed_proofs);
        self
    }
}
