use bytes::Bytes;
use npamp_wire::{FrameType, Generation, MAX_TLVS, Tag, Tlv};

use crate::{ContentType, Effect, Envelope, EnvelopeFault, MessageKind, Report, SafetyLabel};

/// The payload of one Bridge frame (BRIDGE §3).
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Message {
    /// The envelope.
    pub envelope: Envelope,
    /// The OpaqueContentType TLV, present exactly when the content type is `DECLARED`.
    pub media_type: Option<String>,
    /// The SafetyLabel.
    pub safety: Option<SafetyLabel>,
    /// Everything after those: a carriage class's own TLVs, then the foreign message.
    pub body: Bytes,
}

impl Message {
    /// A message without a label.
    pub fn new(envelope: Envelope, body: Bytes) -> Self {
        Self { envelope, media_type: None, safety: None, body }
    }

    /// The BRIDGE_ERROR that reports `report` in the exchange of `envelope`.
    pub fn error(envelope: &Envelope, report: &Report) -> Self {
        Self::new(envelope.reply(MessageKind::Error), report.encode())
    }

    /// Attaches a SafetyLabel without a scope.
    pub fn with_effect(mut self, effect: Effect) -> Self {
        self.safety = Some(SafetyLabel { effect, scope: String::new() });
        self
    }

    /// Parses a frame's payload. The body is a slice of it.
    pub fn decode(
        frame_type: FrameType,
        mut payload: Bytes,
        generation: Generation,
    ) -> Result<Self, Rejected> {
        let unanswerable = |fault| Rejected { fault, envelope: None };
        let kind = MessageKind::of(frame_type).ok_or(unanswerable(EnvelopeFault::FrameType))?;
        let value = take(&mut payload, Tag::BRIDGE_ENVELOPE, EnvelopeFault::Truncated)
            .map_err(unanswerable)?;
        let (envelope, checked) =
            Envelope::decode(kind, &value.ok_or(unanswerable(EnvelopeFault::Absent))?, generation);
        let envelope = envelope.ok_or(unanswerable(EnvelopeFault::Truncated))?;
        let mut message = Self::new(envelope, payload);
        match checked.and_then(|()| message.take_labels(generation)) {
            Ok(()) => Ok(message),
            Err(fault) => Err(Rejected { fault, envelope: Some(message.envelope) }),
        }
    }

    fn take_labels(&mut self, generation: Generation) -> Result<(), EnvelopeFault> {
        if generation.rules().opaque_content_type {
            let declared =
                take(&mut self.body, Tag::OPAQUE_CONTENT_TYPE, EnvelopeFault::ContentType)?;
            self.media_type = declared.map(|value| media_type(&value)).transpose()?;
        }
        if self.media_type.is_some() != (self.envelope.content_type == ContentType::DECLARED) {
            return Err(EnvelopeFault::ContentType);
        }
        let label = take(&mut self.body, Tag::SAFETY_LABEL, EnvelopeFault::SafetyLabel)?;
        self.safety = label.map(|value| SafetyLabel::decode(&value)).transpose()?;
        Ok(())
    }

    /// Reads a SafetyLabel that unknown TLVs precede, which a receiver must ignore. The body stays.
    ///
    /// Nothing counts a frame's TLVs, so this is for a body whose content cannot be taken for one:
    /// short JSON, or whatever follows the TLV `last`.
    pub fn read_late_label(&mut self, last: Option<Tag>) -> Result<(), EnvelopeFault> {
        let mut rest = self.body.clone();
        for _ in 0..MAX_TLVS {
            if Tlv::peek(&rest) == last {
                break;
            }
            match take(&mut rest, Tag::SAFETY_LABEL, EnvelopeFault::SafetyLabel)? {
                Some(_) if self.safety.is_some() => return Err(EnvelopeFault::SafetyLabel),
                Some(label) => self.safety = Some(SafetyLabel::decode(&label)?),
                None if Tlv::take(&mut rest).is_err() => break,
                None => {}
            }
        }
        Ok(())
    }

    /// The frame's type and payload. The body is shared, not copied.
    pub fn encode(&self, generation: Generation) -> Result<Encoded, EnvelopeFault> {
        let mut head = Vec::with_capacity(192);
        let mut put = |tag, value: &[u8]| {
            Tlv::put(&mut head, tag, value).map_err(|_| EnvelopeFault::ContentType)
        };
        put(Tag::BRIDGE_ENVELOPE, &self.envelope.encode(generation)?)?;
        if let Some(media_type) = &self.media_type {
            put(Tag::OPAQUE_CONTENT_TYPE, media_type.as_bytes())?;
        }
        if let Some(label) = &self.safety {
            put(Tag::SAFETY_LABEL, &label.encode()?)?;
        }
        let frame_type = self.envelope.kind.frame_type();
        Ok(Encoded { frame_type, head, body: self.body.clone(), compressed: false })
    }
}

/// The media type in an OpaqueContentType TLV, if it is one (OPAQUE §4.2).
pub(crate) fn media_type(value: &[u8]) -> Result<String, EnvelopeFault> {
    let valid = |text: &&str| {
        text.is_ascii()
            && !text.contains('\0')
            && text.parse::<mime::Mime>().is_ok_and(|mime| mime.subtype() != "")
    };
    str::from_utf8(value).ok().filter(valid).map(str::to_owned).ok_or(EnvelopeFault::ContentType)
}

/// The value of the next TLV, if it has this tag.
fn take(
    payload: &mut Bytes,
    tag: Tag,
    truncated: EnvelopeFault,
) -> Result<Option<Bytes>, EnvelopeFault> {
    if Tlv::peek(payload) != Some(tag) {
        return Ok(None);
    }
    Tlv::take(payload).map(|tlv| Some(tlv.value)).map_err(|_| truncated)
}

/// A payload in two pieces, so that a document is copied once, into the frame that is sealed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoded {
    /// The frame's type.
    pub frame_type: FrameType,
    /// The TLVs. A carriage class appends its own.
    pub head: Vec<u8>,
    /// The foreign message.
    pub body: Bytes,
    /// Whether a carriage class has compressed both pieces, so that the frame needs COMP.
    pub compressed: bool,
}

impl Encoded {
    /// The payload's length.
    pub fn payload_len(&self) -> usize {
        self.head.len() + self.body.len()
    }

    /// The payload in one piece.
    pub fn to_payload(&self) -> Bytes {
        [&self.head[..], &self.body].concat().into()
    }
}

/// A frame that is EnvelopeMalformed.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{fault}")]
#[non_exhaustive]
pub struct Rejected {
    /// What is wrong.
    pub fault: EnvelopeFault,
    /// The envelope, if it could be read as far as its correlation id.
    pub envelope: Option<Envelope>,
}
