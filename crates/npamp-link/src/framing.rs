//! Telling the protocols on one channel apart.

use npamp_wire::{Channel, Tag};

/// DISC reuses Bridge's frame types, and only a Bridge payload starts with the envelope's tag.
pub(crate) fn is_discovery(channel: Channel, payload: &[u8]) -> bool {
    channel == Channel::DISCOVERY && !payload.starts_with(&Tag::BRIDGE_ENVELOPE.0.to_be_bytes())
}
