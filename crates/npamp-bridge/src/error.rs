use std::fmt;

use bytes::Bytes;
use npamp_wire::Printable;

use crate::ProtocolId;

/// A failure below the foreign protocol (BRIDGE §6).
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The envelope or the SafetyLabel is missing or invalid.
    #[error(transparent)]
    EnvelopeMalformed(#[from] EnvelopeFault),
    /// The protocol is not carried.
    #[error("protocol {0} is not carried")]
    ProtocolUnsupported(ProtocolId),
    /// The operation is not carried.
    #[error("method {0:?} is not carried")]
    MethodUnsupported(String),
    /// The endpoint did not accept the message.
    #[error("{}", Printable(.0))]
    NotDelivered(String),
    /// A local policy refuses the request.
    #[error("{}", Printable(.0))]
    SafetyPolicy(String),
}

impl Error {
    /// The code on the wire.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::EnvelopeMalformed(_) => ErrorCode::ENVELOPE_MALFORMED,
            Self::ProtocolUnsupported(_) => ErrorCode::PROTOCOL_UNSUPPORTED,
            Self::MethodUnsupported(_) => ErrorCode::METHOD_UNSUPPORTED,
            Self::NotDelivered(_) => ErrorCode::NOT_DELIVERED,
            Self::SafetyPolicy(_) => ErrorCode::SAFETY_POLICY,
        }
    }
}

/// What is wrong with an envelope.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum EnvelopeFault {
    #[error("the frame type is not Bridge's")]
    FrameType,
    #[error("the payload does not start with a BridgeEnvelope")]
    Absent,
    #[error("the envelope is truncated")]
    Truncated,
    #[error("protocol_id is zero, too wide for this generation, or not the request's")]
    ProtocolId,
    #[error("message_kind contradicts the frame type")]
    Kind,
    #[error("the content type is unknown, ambiguous or changes within a stream")]
    ContentType,
    #[error("a notification has a correlation id, or another frame has none")]
    Correlation,
    #[error("the correlation id is already in use")]
    CorrelationInUse,
    #[error("the method is not UTF-8 of the declared length")]
    Method,
    #[error("the end of a stream lacks the final flag")]
    Final,
    #[error("the SafetyLabel is invalid or repeated")]
    SafetyLabel,
    #[error("the frame has a critical TLV, and none is known")]
    CriticalTlv,
    #[error("a whole response arrived in the middle of a stream")]
    InterruptedStream,
    #[error("content_type must be application/json for this protocol")]
    NotJson,
}

npamp_wire::code_point! {
    /// The code in a BRIDGE_ERROR: 1-5 from BRIDGE §6, and 16-21 from CC-DOC §8.
    ErrorCode(u8) {
        ENVELOPE_MALFORMED = 1, "EnvelopeMalformed";
        PROTOCOL_UNSUPPORTED = 2, "ProtocolUnsupported";
        METHOD_UNSUPPORTED = 3, "MethodUnsupported";
        NOT_DELIVERED = 4, "NotDelivered";
        SAFETY_POLICY = 5, "SafetyPolicy";
        BINDING_MALFORMED = 16, "BindingMalformed";
        DIGEST_MISMATCH = 17, "DigestMismatch";
        DIGEST_UNSTABLE = 18, "DigestUnstable";
        PROOF_UNBOUND = 19, "ProofUnbound";
        PROOF_UNSUPPORTED = 20, "ProofUnsupported";
        SET_INCOMPLETE = 21, "SetIncomplete";
    }
}

/// The body of a BRIDGE_ERROR. It displays as safe text, whatever the peer sent.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Report {
    /// A transport error: `code u8, message_len u8, message`.
    Transport(ErrorCode, String),
    /// The foreign protocol's own error object, untouched.
    Foreign(Bytes),
}

impl Report {
    /// Reads a body. Nothing on the wire tells the two forms apart, so a transport error is one
    /// whose length octet is exact and whose code could not start printable text.
    pub fn decode(body: Bytes) -> Self {
        match &body[..] {
            [code @ ..0x20, len, message @ ..] if message.len() == usize::from(*len) => {
                Self::Transport(ErrorCode(*code), String::from_utf8_lossy(message).into_owned())
            }
            _ => Self::Foreign(body),
        }
    }

    /// The body. A message is cut to 255 octets.
    pub fn encode(&self) -> Bytes {
        match self {
            Self::Transport(code, message) => {
                let message = &message[..message.floor_char_boundary(255)];
                [&[code.0, message.len() as u8], message.as_bytes()].concat().into()
            }
            Self::Foreign(object) => object.clone(),
        }
    }

    /// The transport code. A foreign error counts as NotDelivered.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Transport(code, _) => *code,
            Self::Foreign(_) => ErrorCode::NOT_DELIVERED,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transport(_, message) => Printable(message).fmt(f),
            Self::Foreign(object) => {
                Printable(String::from_utf8_lossy(&object[..object.len().min(255)])).fmt(f)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bridge_6_a_foreign_error_object_is_preserved() {
        let object = Bytes::from(format!("{{\"code\":-32601,\"message\":\"{:8}\"}}", ""));
        assert_eq!(
            object.len(),
            2 + usize::from(object[1]),
            "it even has a transport error's length"
        );
        assert_eq!(Report::decode(object.clone()), Report::Foreign(object.clone()));
        assert_eq!(Report::Foreign(object.clone()).encode(), object);
    }

    #[test]
    fn a_message_is_cut_between_characters_and_shown_as_text() {
        let body = Report::Transport(ErrorCode(9), "é".repeat(200)).encode();
        assert_eq!(Report::decode(body), Report::Transport(ErrorCode(9), "é".repeat(127)));
        assert_eq!(Report::decode(b"\x04\x03a\n\x1b"[..].into()).to_string(), r"a\n\u{1b}");
    }
}
