use std::fmt::Display;

use sigstore_verify::Error as Upstream;

use crate::{MAX_BUNDLE_LEN, MAX_ROOT_LEN};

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
