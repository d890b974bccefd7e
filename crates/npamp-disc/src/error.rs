use npamp_wire::Printable;

/// A failed discovery exchange (DISC §9).
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error(transparent)]
    Cbor(#[from] npamp_wire::Error),
    #[error("field {0} is missing or invalid")]
    Field(u64),
    #[error("a payload or record is not a map, or has a negative key")]
    NotAMap,
    #[error("frame_kind contradicts the frame type")]
    KindMismatch,
    #[error("record kind {0} is unknown")]
    UnknownRecordKind(u64),
    #[error("the cursor is not recognised")]
    StaleCursor,
    #[error("the subscription limit of {0} is reached")]
    SubscriptionRefused(usize),
    #[error("the records pass the listing size limit of {0} octets")]
    TooLarge(usize),
    #[error("the peer says: {}", Printable(.1))]
    Remote(ErrorCode, String),
    #[error("the listing passes the limit of {0} pages")]
    TooManyPages(u64),
}

impl Error {
    /// The code on the wire, which displays as the error's name.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Cbor(_)
            | Self::Field(_)
            | Self::NotAMap
            | Self::TooLarge(_)
            | Self::TooManyPages(_) => ErrorCode::MALFORMED_PAYLOAD,
            Self::KindMismatch => ErrorCode::KIND_MISMATCH,
            Self::UnknownRecordKind(_) => ErrorCode::UNKNOWN_RECORD_KIND,
            Self::StaleCursor => ErrorCode::STALE_CURSOR,
            Self::SubscriptionRefused(_) => ErrorCode::SUBSCRIPTION_REFUSED,
            Self::Remote(code, _) => *code,
        }
    }
}

npamp_wire::code_point! {
    /// The code in a DISCO_ERROR.
    ErrorCode(u64) {
        MALFORMED_PAYLOAD = 1, "MalformedPayload";
        KIND_MISMATCH = 2, "KindMismatch";
        UNKNOWN_RECORD_KIND = 3, "UnknownRecordKind";
        FILTER_UNSUPPORTED = 4, "FilterUnsupported";
        STALE_CURSOR = 5, "StaleCursor";
        SUBSCRIPTION_REFUSED = 6, "SubscriptionRefused";
        NOT_ADVERTISED = 7, "NotAdvertised";
    }
}
