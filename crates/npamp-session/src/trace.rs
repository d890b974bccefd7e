//! Logs the frames that a session handles itself. The layer above logs its own.

use npamp_wire::{Channel, Header};

pub(crate) fn frame(direction: char, header: &Header) {
    let Header { channel, frame_type, payload_len, .. } = *header;
    if channel == Channel::CONTROL || !frame_type.is_channel_specific() {
        let name = || match frame_type.0.checked_sub(0x0100) {
            Some(index @ 0..8) => NAMES[usize::from(index)].to_owned(),
            _ => frame_type.to_string(),
        };
        tracing::trace!(target: "npamp::frames", "{direction} {channel} {} payload={payload_len}", name());
    }
}

const NAMES: [&str; 8] = [
    "CLIENT_HELLO",
    "SERVER_HELLO",
    "SERVER_AUTH",
    "CLIENT_AUTH",
    "MASTER_RATCHET",
    "MASTER_RATCHET_ACK",
    "REKEM",
    "REKEM_ACK",
];
