use crate::limits::{MAX_DEPTH, MAX_LEN, MAX_TLVS};
use crate::{AlertCode, Tag};

/// Octets that are not a valid frame, TLV or CBOR body, or a value that does not fit one.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The header's CRC32C is wrong.
    #[error("the frame header fails its checksum")]
    Checksum,
    /// The header does not start with `NPAM`.
    #[error("the frame does not start with NPAM")]
    Magic,
    /// The wire version is not 2.
    #[error("wire version {0} is not supported")]
    Version(u8),
    /// A reserved header octet is set.
    #[error("the frame header's reserved octets are not zero")]
    Reserved,
    /// The header declares more than the receiver's limit.
    #[error("a frame of {0} octets passes the frame size limit of {1}")]
    FrameTooLarge(u64, usize),
    /// A TLV's length passes the end of its input.
    #[error("a TLV is truncated")]
    TlvTruncated,
    /// A TLV has the high bit set. None is defined, so none is understood.
    #[error("TLV {0} is critical and unknown")]
    CriticalTlv(Tag),
    /// A frame has more than [`MAX_TLVS`].
    #[error("a frame passes the limit of {MAX_TLVS} TLVs")]
    TooManyTlvs,
    /// A value does not fit a TLV's 16-bit length.
    #[error("a value of {0} octets does not fit a TLV")]
    ValueTooLong(usize),
    /// A body is not deterministic CBOR.
    #[error("the body is not deterministic CBOR")]
    Cbor,
    /// A CBOR body nests deeper than [`cbor::MAX_DEPTH`](crate::cbor::MAX_DEPTH).
    #[error("the body passes the CBOR nesting limit of {MAX_DEPTH}")]
    CborTooDeep,
    /// A CBOR body is longer than [`cbor::MAX_LEN`](crate::cbor::MAX_LEN).
    #[error("the body passes the CBOR size limit of {MAX_LEN} octets")]
    CborTooLarge,
}

impl Error {
    /// The code that reports this error in an ERROR frame.
    pub fn code(&self) -> AlertCode {
        match self {
            Self::CriticalTlv(_) => AlertCode::UNKNOWN_CRITICAL_TLV,
            _ => AlertCode::UNEXPECTED_MESSAGE,
        }
    }
}
