use sigstore_verify::types::Bundle;
use sigstore_verify::{IdentityMatcher, VerificationPolicy};

use crate::{Error, MAX_BUNDLE_LEN, TrustRoot, root};

/// Accepts the bundles of one identity, as one issuer vouched for it.
#[derive(Clone, Debug)]
pub struct Verifier {
    identity: String,
    issuer: String,
    root: TrustRoot,
}

impl Verifier {
    /// Both `identity` and `issuer` must equal the certificate's, octet for octet.
    pub fn new(identity: &str, issuer: &str, root: TrustRoot) -> Result<Self, Error> {
        if identity.trim().is_empty() {
            return Err(Error::EmptyIdentity);
        }
        if issuer.trim().is_empty() {
            return Err(Error::EmptyIssuer);
        }
        Ok(Self { identity: identity.to_owned(), issuer: issuer.to_owned(), root })
    }

    /// The certificate's subject: an email address, or a workflow's URI.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// The URL of the OpenID Connect provider.
    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    /// Checks that the identity signed `artifact`, or an in-toto statement with it as a subject.
    pub fn verify(&self, artifact: &[u8], bundle_json: &[u8]) -> Result<(), Error> {
        if bundle_json.len() > MAX_BUNDLE_LEN {
            return Err(Error::BundleTooLarge);
        }
        let text = root::text(bundle_json).map_err(Error::bundle)?;
        let bundle = Bundle::from_json(text).map_err(Error::bundle)?;

        // This policy also requires the certificate's chain and SCT, and the log's proof.
        let identity = IdentityMatcher::Exact(self.identity.clone());
        let policy = VerificationPolicy::new(identity, &self.issuer);
        self.root.authorities()?.verify(artifact, &bundle, &policy).map_err(Error::of_verifying)?;
        Ok(())
    }
}
