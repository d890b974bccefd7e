//! One line for each Bridge or Discovery frame, under the target `npamp::frames`.

use bytes::Bytes;
use npamp_bridge::{Message, MessageKind, Report};
use npamp_cc_doc::{Binding, Part, Route};
use npamp_wire::{Channel, FrameType, Generation, Printable, Tag};

pub(crate) fn frame(
    direction: char,
    (channel, frame_type): (Channel, FrameType),
    parts: &[&[u8]],
    generation: Generation,
    routes: &[Route],
) {
    tracing::trace!(
        target: "npamp::frames",
        "{direction} {channel} {}",
        Printable(describe(channel, frame_type, parts.concat().into(), generation, routes))
    );
}

/// As [`frame`], for one with COMP that had `len` octets on the wire.
pub(crate) fn compressed(
    direction: char,
    (channel, frame_type): (Channel, FrameType),
    len: usize,
    plain: impl FnOnce() -> Bytes,
    generation: Generation,
    routes: &[Route],
) {
    tracing::trace!(
        target: "npamp::frames",
        "{direction} {channel} {} compressed={len}",
        Printable(describe(channel, frame_type, plain(), generation, routes))
    );
}

fn describe(
    channel: Channel,
    frame_type: FrameType,
    payload: Bytes,
    generation: Generation,
    routes: &[Route],
) -> String {
    let len = payload.len();
    if is_discovery(channel, &payload) {
        let name = npamp_disc::Message::type_name(frame_type).map(str::to_owned);
        return format!("{} payload={len}", name.unwrap_or_else(|| frame_type.to_string()));
    }
    let Message { envelope, safety, mut body, .. } =
        match Message::decode(frame_type, payload, generation) {
            Ok(message) => message,
            Err(rejected) => return format!("{frame_type} payload={len} malformed: {rejected}"),
        };
    let (kind, id) = (envelope.kind, envelope.protocol_id);
    let mut line = format!(
        "{kind} protocol={id} correlation={} method={:?}",
        envelope.correlation, envelope.method
    );
    line.extend(safety.map(|label| format!(" effect={}", label.effect)));
    let tag = routes.iter().find(|route| route.protocol_id() == id).and_then(Route::binding_tag);
    if kind == MessageKind::Error {
        line += &format!(" error={}", Report::decode(body.clone()).code());
    } else if kind != MessageKind::Request
        && let Some(Ok(binding)) = tag.map(|tag| Binding::take(&mut body, tag))
    {
        let Binding { part, doc_id, media_type, digest_alg, digest, proof_count, .. } = binding;
        let part = match part {
            Part::Document => format!("document type={media_type:?}"),
            Part::Proof(index, alg) => format!("proof index={index} proof_alg={alg}"),
        };
        line += &format!(
            " doc_id={:?} part={part} proof_count={proof_count} digest={:#04x}:{digest:x}",
            String::from_utf8_lossy(&doc_id),
            digest_alg.0
        );
    }
    format!("{line} payload={len} content={}", body.len())
}

/// DISC reuses Bridge's frame types, and only a Bridge payload starts with the envelope's tag.
pub(crate) fn is_discovery(channel: Channel, payload: &[u8]) -> bool {
    channel == Channel::DISCOVERY && !payload.starts_with(&Tag::BRIDGE_ENVELOPE.0.to_be_bytes())
}
