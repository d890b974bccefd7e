//! What a policy established about a set.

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
}

impl Finding {
    pub(crate) fn digest_only() -> Self {
        Self { assurance: Assurance::Digest, tally: Tally::default() }
    }
}
