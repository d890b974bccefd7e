//! A Sigstore identity as part of a policy.

use npamp_sigstore::{TrustRoot, Verifier};
use npamp_trust::{Identity, Policy, TrustedIdentity};

use crate::Misuse;

#[derive(Debug)]
struct Trusted {
    identity: Identity,
    verifier: Verifier,
}

/// `policy`, and a bundle by `identity` as well. `root` is a `trusted_root.json` to use in place of the built-in one.
pub(crate) fn require(
    policy: Policy,
    identity: Identity,
    root: Option<&[u8]>,
) -> Result<Policy, Misuse> {
    let misuse = |error: npamp_sigstore::Error| Misuse::Sigstore(error.to_string());
    let root =
        root.map_or_else(|| Ok(TrustRoot::built_in()), TrustRoot::from_json).map_err(misuse)?;
    let verifier = Verifier::new(&identity.name, &identity.issuer, root).map_err(misuse)?;
    Ok(policy.and_attested_by(Trusted { identity, verifier }))
}

impl TrustedIdentity for Trusted {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn verify(&self, artifact: &[u8], bundle: &[u8]) -> Result<(), String> {
        self.verifier.verify(artifact, bundle).map_err(|error| error.to_string())
    }
}
