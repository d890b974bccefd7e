use std::fmt;
use std::sync::Arc;

use nom::combinator::all_consuming;
use nom::multi::length_data;
use nom::number::complete::{be_u8, be_u16};
use nom::{IResult, Parser};
use npamp_wire::{FrameType, Generation};

use crate::{EnvelopeFault, ProtocolId};

/// The BridgeEnvelope TLV (BRIDGE §4).
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Envelope {
    /// The foreign protocol. Nothing else selects it.
    pub protocol_id: ProtocolId,
    /// The kind, which agrees with the frame type.
    pub kind: MessageKind,
    /// The encoding of the foreign message.
    pub content_type: ContentType,
    /// Bit 0 is `final`. The others are reserved and ignored.
    pub flags: u8,
    /// The exchange; empty on a notification.
    pub correlation: Correlation,
    /// The operation's name, at most 255 octets.
    pub method: String,
}

impl Envelope {
    /// An envelope for JSON, with `final` set on the end of a stream.
    pub fn new(
        protocol_id: ProtocolId,
        kind: MessageKind,
        correlation: Correlation,
        method: &str,
    ) -> Self {
        let flags = u8::from(kind == MessageKind::StreamEnd);
        Self {
            protocol_id,
            kind,
            content_type: ContentType::JSON,
            flags,
            correlation,
            method: method.to_owned(),
        }
    }

    /// The envelope of another frame in the same exchange (BRIDGE §5).
    pub fn reply(&self, kind: MessageKind) -> Self {
        Self::new(self.protocol_id, kind, self.correlation.clone(), &self.method)
    }

    /// Whether the `final` flag is set.
    pub fn is_final(&self) -> bool {
        self.flags & 1 != 0
    }

    /// Reads as much as can be trusted, so that even a faulty envelope can be answered.
    pub(crate) fn decode(
        kind: MessageKind,
        value: &[u8],
        generation: Generation,
    ) -> (Option<Self>, Result<(), EnvelopeFault>) {
        let protocol_id = |input| match generation.rules().wide_protocol_id {
            true => be_u16(input),
            false => be_u8.map(u16::from).parse(input),
        };
        let head: IResult<&[u8], _, ()> =
            (protocol_id, be_u8, be_u8, be_u8, length_data(be_u8)).parse(value);
        let Ok((rest, (protocol_id, declared_kind, content_type, flags, correlation))) = head
        else {
            return (None, Err(EnvelopeFault::Truncated));
        };
        let method: IResult<&[u8], _, ()> = all_consuming(length_data(be_u8)).parse(rest);
        let method = method.ok().and_then(|(_, method)| str::from_utf8(method).ok());
        let envelope = Self {
            protocol_id: ProtocolId(protocol_id),
            kind,
            content_type: ContentType(content_type),
            flags,
            correlation: Correlation(correlation.into()),
            method: method.unwrap_or_default().to_owned(),
        };
        let result = match method {
            None => Err(EnvelopeFault::Method),
            Some(_) if declared_kind != kind as u8 => Err(EnvelopeFault::Kind),
            Some(_) => envelope.check(generation),
        };
        (Some(envelope), result)
    }

    fn check(&self, generation: Generation) -> Result<(), EnvelopeFault> {
        let declared = self.content_type == ContentType::DECLARED;
        if self.protocol_id.0 == 0 {
            Err(EnvelopeFault::ProtocolId)
        } else if self.content_type.name().is_none()
            || (declared && !generation.rules().opaque_content_type)
        {
            Err(EnvelopeFault::ContentType)
        } else if self.correlation.0.is_empty() != (self.kind == MessageKind::Notify) {
            Err(EnvelopeFault::Correlation)
        } else if self.kind == MessageKind::StreamEnd && !self.is_final() {
            Err(EnvelopeFault::Final)
        } else {
            Ok(())
        }
    }

    pub(crate) fn encode(&self, generation: Generation) -> Result<Vec<u8>, EnvelopeFault> {
        let protocol_id = self.protocol_id.0.to_be_bytes();
        let protocol_id = match protocol_id {
            _ if generation.rules().wide_protocol_id => &protocol_id[..],
            [0, _] => &protocol_id[1..],
            _ => return Err(EnvelopeFault::ProtocolId),
        };
        let method_len = u8::try_from(self.method.len()).map_err(|_| EnvelopeFault::Method)?;
        let fixed =
            [self.kind as u8, self.content_type.0, self.flags, self.correlation.0.len() as u8];
        Ok([protocol_id, &fixed, &self.correlation.0, &[method_len], self.method.as_bytes()]
            .concat())
    }
}

/// What a Bridge frame is (BRIDGE §2).
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum MessageKind {
    /// Opens an exchange.
    Request = 1,
    /// A successful reply.
    Response = 2,
    /// A message that is never answered.
    Notify = 3,
    /// A failed reply.
    Error = 4,
    /// A chunk of a stream.
    StreamData = 5,
    /// The last chunk of a stream.
    StreamEnd = 6,
}

impl MessageKind {
    const BY_FRAME_TYPE: [(Self, &str); 6] = [
        (Self::Request, "BRIDGE_REQUEST"),
        (Self::Response, "BRIDGE_RESPONSE"),
        (Self::Error, "BRIDGE_ERROR"),
        (Self::Notify, "BRIDGE_NOTIFY"),
        (Self::StreamData, "BRIDGE_STREAM_DATA"),
        (Self::StreamEnd, "BRIDGE_STREAM_END"),
    ];

    /// The kind that a frame of this type has, if the type is Bridge's.
    pub fn of(frame_type: FrameType) -> Option<Self> {
        Some(Self::BY_FRAME_TYPE.get(usize::from(frame_type.0.checked_sub(0x0100)?))?.0)
    }

    /// The frame type that carries this kind.
    pub fn frame_type(self) -> FrameType {
        FrameType(0x0100 + self.index() as u16)
    }

    fn index(self) -> usize {
        Self::BY_FRAME_TYPE
            .iter()
            .position(|(kind, _)| *kind == self)
            .expect("every kind is listed")
    }
}

impl fmt::Display for MessageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::BY_FRAME_TYPE[self.index()].1)
    }
}

npamp_wire::code_point! {
    /// The envelope's `content_type`.
    ContentType(u8) {
        JSON = 1, "application/json";
        CBOR = 2, "application/cbor";
        GRPC = 3, "application/grpc+proto";
        DECLARED = 4, "OpaqueContentType";
    }
}

/// The token that the frames of one exchange share (BRIDGE §5). The default is empty.
#[derive(Clone, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Correlation(Arc<[u8]>);

impl Correlation {
    /// A token of at most 255 octets.
    pub fn new(octets: &[u8]) -> Option<Self> {
        (octets.len() <= 255).then(|| Self(octets.into()))
    }

    /// The octets.
    pub fn octets(&self) -> &[u8] {
        &self.0
    }
}

impl From<[u8; 16]> for Correlation {
    fn from(octets: [u8; 16]) -> Self {
        Self(octets.into())
    }
}

impl fmt::Display for Correlation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|octet| write!(f, "{octet:02x}"))
    }
}

impl fmt::Debug for Correlation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
