use npamp_crypto::PeerHandle;
use npamp_wire::{AlertCode, Channel, FrameType, Printable, Tag};

use crate::Profile;

/// Why an association ended, or why a frame could not be sent.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The octets are not N-PAMP.
    #[error(transparent)]
    Wire(#[from] npamp_wire::Error),
    /// A frame is not legal in this state.
    #[error("unexpected {0} frame on the {1} channel")]
    Unexpected(FrameType, Channel),
    /// A frame sets a reserved flag, or COMP that was not asked for.
    #[error("a frame sets an unsupported flag")]
    Flags,
    /// A required TLV is absent, repeated, out of place or invalid.
    #[error("the {0} field is missing or invalid")]
    Field(Tag),
    /// No profile at or above the minimum is possible with the generation, identities and offers.
    #[error("no profile at or above {0} suits both peers")]
    NoProfile(Profile),
    /// The server selected something that the client did not offer.
    #[error("the server's {0} is not what was offered")]
    Downgrade(Tag),
    /// The peer's AUTH frame does not open.
    #[error("the handshake was altered on its way: the peer's proof does not decrypt")]
    Decrypt,
    /// The peer's CertVerify signature is wrong.
    #[error("the peer did not prove that it holds its identity key")]
    CertVerify,
    /// The peer's Finished MAC is wrong.
    #[error("the peer's Finished does not match the handshake")]
    Finished,
    /// The peer proved an identity that is not among [`Config::peers`](crate::Config::peers).
    #[error("the peer is {0}, which is not the expected identity")]
    WrongPeer(PeerHandle),
    /// The handshake took too long.
    #[error("the handshake passed its time limit")]
    HandshakeTimeout,
    /// The peer did not acknowledge CLOSE.
    #[error("the peer did not acknowledge the close")]
    CloseIncomplete,
    /// A key update is malformed or skips an epoch.
    #[error("a key update is malformed or out of order")]
    KeyUpdate,
    /// The peer sent more than it was granted.
    #[error("the peer sent more than its flow-control credit")]
    FlowControl,
    /// The peer sent an ERROR frame.
    #[error("the peer aborted with {0}: {detail}", detail = Printable(.1))]
    Aborted(AlertCode, String),
    /// The caller sent outside an open association, its channels or its credit.
    #[error("the association cannot carry this frame now")]
    CannotSend,
    /// A local key or the system's generator failed.
    #[error(transparent)]
    Local(#[from] npamp_crypto::Error),
}

impl Error {
    /// The code of the ERROR frame that reports this to the peer, if one is sent.
    pub fn code(&self) -> Option<AlertCode> {
        Some(match self {
            Self::Wire(error) => error.code(),
            Self::Unexpected(..) | Self::Flags | Self::Field(_) | Self::WrongPeer(_) => {
                AlertCode::UNEXPECTED_MESSAGE
            }
            Self::NoProfile(_) | Self::Downgrade(_) => AlertCode::DOWNGRADE_DETECTED,
            Self::Decrypt | Self::CertVerify | Self::Finished => AlertCode::DECRYPT_FAILED,
            Self::HandshakeTimeout => AlertCode::HANDSHAKE_TIMEOUT,
            Self::KeyUpdate => AlertCode::KEY_UPDATE_OUT_OF_ORDER,
            Self::FlowControl => AlertCode::FLOW_CONTROL_ERROR,
            Self::CloseIncomplete | Self::Aborted(..) | Self::CannotSend | Self::Local(_) => {
                return None;
            }
        })
    }

    /// The body of the ERROR frame for this error.
    pub(crate) fn to_body(&self) -> Option<Vec<u8>> {
        use npamp_wire::cbor::Value;
        let code = Value::Uint(self.code()?.0.into());
        Some(
            Value::map([(1, Some(code)), (2, Some(Value::Bytes(self.to_string().into())))])
                .encode(),
        )
    }

    /// The error that a peer's ERROR frame reports. The body is advisory, so any is accepted.
    pub(crate) fn from_body(body: &[u8]) -> Self {
        let body = npamp_wire::cbor::Value::decode(body).ok();
        let field = |key| body.as_ref()?.get(key);
        let context = field(2).and_then(|value| value.as_bytes()).unwrap_or_default();
        let context = String::from_utf8_lossy(&context[..context.len().min(255)]).into_owned();
        Self::Aborted(AlertCode(field(1).and_then(|value| value.as_uint()).unwrap_or(0)), context)
    }
}
