//! What a build without Sigstore says when it is asked to trust an identity.

use npamp_trust::{Identity, Policy};

use crate::Misuse;

pub(crate) fn require(_: Policy, _: Identity, _: Option<&[u8]>) -> Result<Policy, Misuse> {
    Err(Misuse::NoSigstore)
}
