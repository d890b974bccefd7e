use std::time::Duration;

use npamp_bridge::{EnvelopeFault, ErrorCode, Report};
use npamp_crypto::{Digest, DigestAlg, ProofAlg};
use npamp_wire::Printable;

/// Why a set was not carried (CC-DOC §8). [`code`](Self::code) gives its name.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of Bridge's errors, 1-5.
    #[error(transparent)]
    Bridge(#[from] npamp_bridge::Error),
    /// A DocumentBinding is absent, invalid or at odds with its set.
    #[error(transparent)]
    BindingMalformed(#[from] BindingFault),
    /// The octets are not the ones that the producer hashed.
    #[error("the document's digest is {computed}, but {declared} was declared")]
    DigestMismatch {
        /// The binding's digest.
        declared: Digest,
        /// The digest of what arrived.
        computed: Digest,
    },
    /// The producer cannot vouch for its octets.
    #[error("{}", Printable(.0))]
    DigestUnstable(String),
    /// The proofs with these indices name another document.
    #[error("proofs {0:?} name another document")]
    ProofUnbound(Vec<u8>),
    /// Proofs of these kinds cannot be checked here. This does not fail a set.
    #[error("no verifier for proof_alg {}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))]
    ProofUnsupported(Vec<ProofAlg>),
    /// The set was not completed within the consumer's bounds.
    #[error(transparent)]
    SetIncomplete(#[from] Incomplete),
    /// The peer reported this.
    #[error("the peer says: {0}")]
    Remote(Report),
}

impl Error {
    /// NotDelivered, for this reason.
    pub fn not_delivered(reason: impl Into<String>) -> Self {
        npamp_bridge::Error::NotDelivered(reason.into()).into()
    }

    /// SafetyPolicy, for this reason.
    pub fn safety_policy(reason: impl Into<String>) -> Self {
        npamp_bridge::Error::SafetyPolicy(reason.into()).into()
    }

    /// The code on the wire, which displays as the error's name.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Bridge(error) => error.code(),
            Self::BindingMalformed(_) => ErrorCode::BINDING_MALFORMED,
            Self::DigestMismatch { .. } => ErrorCode::DIGEST_MISMATCH,
            Self::DigestUnstable(_) => ErrorCode::DIGEST_UNSTABLE,
            Self::ProofUnbound(_) => ErrorCode::PROOF_UNBOUND,
            Self::ProofUnsupported(_) => ErrorCode::PROOF_UNSUPPORTED,
            Self::SetIncomplete(_) => ErrorCode::SET_INCOMPLETE,
            Self::Remote(report) => report.code(),
        }
    }

    /// The indices of the proofs that do not bind to the document (CC-DOC §6.3).
    ///
    /// After a DigestMismatch no proof binds, and none is listed.
    pub fn unbound_proofs(&self) -> &[u8] {
        match self {
            Self::ProofUnbound(unbound)
            | Self::BindingMalformed(BindingFault::Disagrees(unbound)) => unbound,
            _ => &[],
        }
    }
}

impl From<EnvelopeFault> for Error {
    fn from(fault: EnvelopeFault) -> Self {
        Self::Bridge(fault.into())
    }
}

/// What is wrong with a DocumentBinding.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum BindingFault {
    #[error("a part has no DocumentBinding under the agreed tag")]
    Absent,
    #[error("a critical TLV comes before the DocumentBinding, and none is known")]
    CriticalTlv,
    #[error("a request carries a DocumentBinding")]
    OnRequest,
    #[error("the DocumentBinding's lengths do not add up")]
    Length,
    #[error("part_kind {0} is unknown")]
    PartKind(u8),
    #[error("doc_id must have 1 to 255 octets")]
    DocId,
    #[error("doc_content_type must be 1 to 255 octets of UTF-8, the same in every chunk")]
    MediaType,
    #[error("digest_alg {:#06x} is unknown", .0.0)]
    DigestAlg(DigestAlg),
    #[error("digest_len does not fit digest_alg")]
    DigestLen,
    #[error("proof_index is not below proof_count")]
    ProofIndex,
    #[error("proof_alg is set on a document part, or changes within a proof")]
    ProofAlg,
    #[error("a set has at most 255 proofs")]
    TooManyProofs,
    /// It holds the indices of the proofs that are unbound as a result.
    #[error("parts of one document disagree on its digest or proof_count{}", unbound_suffix(.0))]
    Disagrees(Vec<u8>),
    #[error("a second document arrived in one set")]
    SecondDocument,
    #[error("a part arrived again")]
    Repeated,
}

/// CC-DOC §6.2 names the code on the wire, and §6.3 has each such proof reported as ProofUnbound.
fn unbound_suffix(proofs: &[u8]) -> String {
    if proofs.is_empty() { String::new() } else { format!("; ProofUnbound: proofs {proofs:?}") }
}

/// The bound that a set passed.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Incomplete {
    #[error("the set passes the set size limit of {0} octets")]
    SetSize(u64),
    #[error("the sets in progress pass the association size limit of {0} octets")]
    AssociationSize(u64),
    #[error("the document and its sources pass the bundle size limit of {0} octets")]
    BundleSize(u64),
    #[error("the open set limit of {0} is reached")]
    OpenSets(usize),
    #[error("the peer made no progress for {0:?}, the stall limit")]
    Stalled(Duration),
    #[error("the set was not complete after {0:?}, the time limit")]
    TimedOut(Duration),
    #[error("a notification cannot carry a set that has proofs")]
    Notification,
    #[error("the consumer gave up")]
    Cancelled,
    #[error("the association ended before the set did: {0}")]
    AssociationLost(String),
}
