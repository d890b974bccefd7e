//! Class OPAQUE: octets and a media type, with no digest and no proofs.

use bytes::Bytes;
use npamp_wire::Generation;

use crate::message::media_type;
use crate::{ContentType, Effect, EnvelopeFault, Error, Message, MessageKind};

/// What Class OPAQUE delivered. Only the association vouches for it.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Payload {
    /// The media type that the sender declared.
    pub media_type: String,
    /// The octets.
    pub octets: Bytes,
}

/// Declares `media_type` on a served message (OPAQUE §4.2).
///
/// It also attaches a `read_only` label: nothing counts the TLVs, so without one a chunk that
/// begins with `00 13` would be read as a label.
pub fn declare(
    mut message: Message,
    media_type: &str,
    generation: Generation,
) -> Result<Message, Error> {
    let listed = [ContentType::JSON, ContentType::CBOR, ContentType::GRPC];
    match listed.into_iter().find(|listed| listed.name() == Some(media_type)) {
        Some(listed) => message.envelope.content_type = listed,
        None if generation.rules().opaque_content_type => {
            message.envelope.content_type = ContentType::DECLARED;
            message.media_type = Some(self::media_type(media_type.as_bytes())?);
        }
        None => {
            return Err(Error::NotDelivered(format!(
                "Class OPAQUE cannot declare {media_type} on {generation}"
            )));
        }
    }
    Ok(message.with_effect(Effect::ReadOnly))
}

/// Joins the frames of one reply (OPAQUE §7).
#[derive(Debug, Default)]
pub struct Reassembly {
    media_type: Option<String>,
    octets: Vec<u8>,
}

impl Reassembly {
    /// Takes the next frame, and returns the payload after the last.
    pub fn push(&mut self, message: Message) -> Result<Option<Payload>, EnvelopeFault> {
        let (kind, content_type) = (message.envelope.kind, message.envelope.content_type);
        if kind == MessageKind::Response && self.media_type.is_some() {
            return Err(EnvelopeFault::InterruptedStream);
        }
        let media_type = message.media_type.unwrap_or_else(|| content_type.to_string());
        if *self.media_type.get_or_insert_with(|| media_type.clone()) != media_type {
            return Err(EnvelopeFault::ContentType);
        }
        self.octets.extend_from_slice(&message.body);
        Ok((kind != MessageKind::StreamData)
            .then(|| Payload { media_type, octets: std::mem::take(&mut self.octets).into() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Envelope, ProtocolId};

    fn frame(kind: MessageKind, media_type: &str, body: &'static [u8]) -> Message {
        let message =
            Message::new(Envelope::new(ProtocolId(0x41), kind, [1; 16].into(), ""), body.into());
        let encoded =
            declare(message, media_type, Generation::V3).unwrap().encode(Generation::V3).unwrap();
        Message::decode(encoded.frame_type, encoded.to_payload(), Generation::V3).unwrap()
    }

    #[test]
    fn chunks_that_look_like_tlvs_are_content() {
        for media_type in ["application/json", "application/yaml"] {
            let mut reply = Reassembly::default();
            assert_eq!(
                reply.push(frame(MessageKind::StreamData, media_type, b"\0\x13\0\x02\0\0")),
                Ok(None)
            );
            let payload =
                reply.push(frame(MessageKind::StreamEnd, media_type, b"\0\x12")).unwrap().unwrap();
            assert_eq!(
                (&payload.media_type[..], &payload.octets[..]),
                (media_type, &b"\0\x13\0\x02\0\0\0\x12"[..])
            );
        }
    }

    #[test]
    fn a_stream_keeps_one_valid_content_type() {
        let mut reply = Reassembly::default();
        reply.push(frame(MessageKind::StreamData, "application/json", b"")).unwrap();
        assert_eq!(
            reply.push(frame(MessageKind::StreamEnd, "text/plain", b"")),
            Err(EnvelopeFault::ContentType)
        );
        assert_eq!(
            reply.push(frame(MessageKind::Response, "application/json", b"")),
            Err(EnvelopeFault::InterruptedStream)
        );
        for invalid in ["", "yaml", "a/", "a/b\0", "a/b; c=\"é\""] {
            assert_eq!(
                media_type(invalid.as_bytes()),
                Err(EnvelopeFault::ContentType),
                "{invalid}"
            );
        }

        let mut ambiguous = frame(MessageKind::Response, "text/plain", b"");
        ambiguous.envelope.content_type = ContentType::JSON;
        let encoded = ambiguous.encode(Generation::V3).unwrap();
        let rejected =
            Message::decode(encoded.frame_type, encoded.to_payload(), Generation::V3).unwrap_err();
        assert_eq!(rejected.fault, EnvelopeFault::ContentType);
        assert!(matches!(
            declare(ambiguous, "text/plain", Generation::V2),
            Err(Error::NotDelivered(_))
        ));
    }
}
