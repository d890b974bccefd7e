//! An author who is known by a name, not by a key.

use std::fmt;
use std::panic::RefUnwindSafe;

/// An account at an OpenID Connect issuer, as a Sigstore certificate names it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Identity {
    /// The certificate's subject, such as a workflow's URL or an email address.
    pub name: String,
    /// The issuer's URL.
    pub issuer: String,
}

/// An identity that a policy trusts, together with the means to check its Sigstore bundles.
pub trait TrustedIdentity: fmt::Debug + Send + Sync + RefUnwindSafe {
    /// Who must have signed.
    fn identity(&self) -> &Identity;

    /// Checks that `bundle` shows exactly that identity to have signed exactly `artifact`, or says why not.
    fn verify(&self, artifact: &[u8], bundle: &[u8]) -> Result<(), String>;
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {:?}", self.name, self.issuer)
    }
}
