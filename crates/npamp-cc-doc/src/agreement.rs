//! The code points that the specifications leave to an agreement between the two ends.

use std::fmt;

use npamp_bridge::ProtocolId;
use npamp_wire::Tag;

use crate::Mapping;

/// The provisional code points under which one mapping is carried.
///
/// It has no default, because CC-DOC §6.1 forbids an implementation to assign the tag.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Agreement {
    /// The type of the DocumentBinding TLV.
    pub binding_tag: BindingTag,
    /// The mapping's `protocol_id`.
    pub protocol_id: ProtocolId,
}

impl Agreement {
    /// Draws a tag and, unless the mapping has an assigned one, a `protocol_id`.
    pub fn random(mapping: &dyn Mapping) -> Result<Self, npamp_crypto::Error> {
        // Even, so that the next value is free for Class OPAQUE.
        let [draw] = npamp_crypto::random()?;
        let protocol_id =
            mapping.assigned_protocol_id().unwrap_or(ProtocolId(0x40 | u16::from(draw & 0x3E)));
        Ok(Self { binding_tag: BindingTag::random()?, protocol_id })
    }
}

/// A TLV type that may stand in for DocumentBinding: not critical, and not assigned.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct BindingTag(Tag);

impl BindingTag {
    /// Checks a tag that a deployment chose.
    pub fn new(value: u16) -> Result<Self, AgreementError> {
        match Tag(value) {
            tag if tag.is_critical() => Err(AgreementError::CriticalTag(value)),
            tag if value == 0 || tag.name().is_some() => Err(AgreementError::AssignedTag(value)),
            tag => Ok(Self(tag)),
        }
    }

    /// Draws a tag from a range with which no JSON text starts.
    pub fn random() -> Result<Self, npamp_crypto::Error> {
        Ok(Self(Tag(0x1C00 + u16::from_be_bytes(npamp_crypto::random()?) % 0x0300)))
    }

    /// The TLV type.
    pub fn tag(self) -> Tag {
        self.0
    }
}

impl fmt::Display for BindingTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A code point that peers may not agree on.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum AgreementError {
    /// The tag has its high bit set.
    #[error("binding tag {0:#06x} has the high bit set, which makes peers reject it")]
    CriticalTag(u16),
    /// The tag has another meaning.
    #[error("binding tag {0:#06x} is assigned or reserved")]
    AssignedTag(u16),
    /// The `protocol_id` is neither experimental nor for private use.
    #[error("protocol id {0} is not provisional; choose one from 0x10 to 0xff")]
    NotProvisional(ProtocolId),
    /// The mapping has an assigned `protocol_id`, which it must use.
    #[error("this mapping has the assigned protocol id {0}, and can use no other")]
    Assigned(ProtocolId),
    /// No experimental `protocol_id` follows this one.
    #[error("Class OPAQUE needs a protocol id from 0x10 to 0x7e, not {0}")]
    NoOpaque(ProtocolId),
}
