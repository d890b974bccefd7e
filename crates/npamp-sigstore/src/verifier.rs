use std::fmt::Display;

use sigstore_verify::types::Bundle;
use sigstore_verify::{Error as Upstream, IdentityMatcher, VerificationPolicy};

use crate::{MAX_BUNDLE_LEN, MAX_ROOT_LEN, TrustRoot, root};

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

/// Why a bundle does not count, or a verifier cannot be made. Its message is safe to print.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The identity to trust is empty.
    #[error("the Sigstore identity is empty")]
    EmptyIdentity,
    /// The issuer to trust is empty.
    #[error("the Sigstore issuer is empty")]
    EmptyIssuer,
    /// The trust root is over [`MAX_ROOT_LEN`].
    #[error("the Sigstore trust root is over {MAX_ROOT_LEN} octets")]
    RootTooLarge,
    /// The trust root does not parse, or could vouch for nothing.
    #[error("this is not a usable Sigstore trusted_root.json: {0}")]
    MalformedRoot(String),
    /// The bundle is over [`MAX_BUNDLE_LEN`].
    #[error("the Sigstore bundle is over {MAX_BUNDLE_LEN} octets")]
    BundleTooLarge,
    /// The bundle does not parse, or lacks a part.
    #[error("the Sigstore bundle is malformed: {0}")]
    MalformedBundle(String),
    /// The certificate is for somebody else.
    #[error("the Sigstore bundle names the identity {found:?}, not {expected:?}")]
    OtherIdentity {
        /// The identity that is trusted.
        expected: String,
        /// The certificate's, or empty if it has none.
        found: String,
    },
    /// Somebody else vouched for the identity.
    #[error("the Sigstore bundle names the issuer {found:?}, not {expected:?}")]
    OtherIssuer {
        /// The issuer that is trusted.
        expected: String,
        /// The certificate's, or empty if it has none.
        found: String,
    },
    /// The bundle's digest, or each subject of its attestation, is not the artifact's.
    #[error("the Sigstore bundle is for other content")]
    OtherArtifact,
    /// The signature, the certificate, the log entry or a timestamp does not hold.
    #[error("the Sigstore bundle does not verify: {0}")]
    Unverified(String),
}

impl Error {
    pub(crate) fn root(reason: impl Display) -> Self {
        Self::MalformedRoot(printable(reason))
    }

    pub(crate) fn bundle(reason: impl Display) -> Self {
        Self::MalformedBundle(printable(reason))
    }

    pub(crate) fn of_verifying(error: Upstream) -> Self {
        match error {
            Upstream::IdentityMismatch { expected, actual } => Self::OtherIdentity {
                expected: expected.to_string(),
                found: actual.map(|name| name.as_str().to_owned()).unwrap_or_default(),
            },
            Upstream::IssuerMismatch { expected, actual } => {
                Self::OtherIssuer { expected, found: actual.unwrap_or_default() }
            }
            Upstream::ArtifactMismatch { .. } => Self::OtherArtifact,
            Upstream::InvalidBundle(reason) => Self::bundle(reason),
            Upstream::Bundle(reason) => Self::bundle(reason),
            other => Self::Unverified(printable(other)),
        }
    }
}

/// A reason may quote the input, at any length and with control characters.
fn printable(reason: impl Display) -> String {
    let mut shown = String::new();
    for character in reason.to_string().chars() {
        if shown.len() >= MAX_REASON_LEN {
            shown.push_str("...");
            break;
        }
        match character {
            ' '..='~' => shown.push(character),
            _ => shown.extend(character.escape_default()),
        }
    }
    shown
}

const MAX_REASON_LEN: usize = 300;
