use std::sync::Arc;

use bytes::Bytes;
use npamp_bridge::{Effect, Encoded, Envelope, Message, MessageKind, opaque};
use npamp_crypto::{KeyAlg, ProofAlg};
use npamp_wire::{Generation, Tlv};

use crate::compression::{self, Piece};
use crate::{Binding, BindingTag, DocumentSet, Error, Part};

/// How a set travels (CC-DOC §7.1 and §7.2).
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Delivery {
    /// The answer to a pull: a BRIDGE_RESPONSE for each part if all fit a chunk, else one stream.
    Reply,
    /// The stream that follows a push's own request.
    Push,
    /// One BRIDGE_NOTIFY, for a small document without proofs.
    Notify,
}

/// The frames of one set: the proofs, then the document. They share the set's octets.
#[derive(Debug)]
pub struct Emitter {
    set: Arc<DocumentSet>,
    tag: Option<BindingTag>,
    request: Envelope,
    generation: Generation,
    chunk_len: usize,
    /// The kind of every frame, unless the set is streamed.
    whole: Option<MessageKind>,
    /// The compressed pieces of each part, as they were at the start.
    pieces: Vec<Option<Arc<[Piece]>>>,
    /// A proof's index, or their count for the document.
    part: usize,
    offset: usize,
}

impl Emitter {
    /// The most that a notification carries. It fits the half window that a peer keeps open.
    pub const MAX_NOTIFY_LEN: usize = 500 << 10;

    /// Emits `set` in the exchange of `request`. Without a tag it goes as Class OPAQUE: the
    /// document alone, with no digest and no proofs.
    pub fn new(
        set: Arc<DocumentSet>,
        tag: Option<BindingTag>,
        request: Envelope,
        delivery: Delivery,
        chunk_len: usize,
        generation: Generation,
    ) -> Result<Self, Error> {
        let part = if tag.is_some() { 0 } else { set.proofs.len() };
        let chunk_len = chunk_len.clamp(1, Self::MAX_NOTIFY_LEN);
        let largest = set.proofs[part..]
            .iter()
            .fold(set.octets.len(), |max, proof| max.max(proof.octets.len()));
        let whole = match delivery {
            Delivery::Reply => (largest <= chunk_len).then_some(MessageKind::Response),
            Delivery::Push => None,
            Delivery::Notify if part < set.proofs.len() => {
                return Err(Error::not_delivered("a notification cannot carry proofs"));
            }
            Delivery::Notify if largest > Self::MAX_NOTIFY_LEN => {
                return Err(Error::not_delivered("a notification cannot carry more than 500 KiB"));
            }
            Delivery::Notify => Some(MessageKind::Notify),
        };
        let pieces = Vec::new();
        let emitter =
            Self { set, tag, request, generation, chunk_len, whole, pieces, part, offset: 0 };
        emitter.frame(Part::Document, MessageKind::Response, Bytes::new())?;
        Ok(emitter)
    }

    /// Sends whatever [`DocumentSet::compress`] has shrunk in that form. The peer must have asked.
    pub fn compressed(mut self) -> Self {
        let proofs = (0..self.set.proofs.len()).map(|index| self.set.proof_packing(index));
        let parts = proofs.chain([self.set.document_packing()]);
        self.pieces = parts.map(|packing| packing.pieces()).collect();
        self
    }

    /// The piece of this part that starts here, or else the next one.
    fn next_piece(&self) -> Option<&Piece> {
        let pieces = self.pieces.get(self.part)?.as_ref()?;
        pieces.get(pieces.partition_point(|piece| piece.range.start < self.offset))
    }

    fn frame(&self, part: Part, kind: MessageKind, chunk: Bytes) -> Result<Encoded, Error> {
        let (set, message) = (&self.set, Message::new(self.request.reply(kind), chunk));
        let Some(tag) = self.tag else {
            return Ok(opaque::declare(message, &set.media_type, self.generation)?
                .encode(self.generation)?);
        };
        let (message, media_type) = match part {
            Part::Document => (message.with_effect(Effect::ReadOnly), set.media_type.clone()),
            Part::Proof(..) => (message, String::new()),
        };
        let binding = Binding {
            part,
            doc_id: set.doc_id.clone(),
            media_type,
            digest_alg: set.digest.alg(),
            digest: Bytes::copy_from_slice(set.digest.octets()),
            proof_count: set.proofs.len() as u8,
        };
        let mut encoded = message.encode(self.generation)?;
        Tlv::put(&mut encoded.head, tag.tag(), &binding.encode()?)
            .expect("a binding is under 800 octets");
        Ok(encoded)
    }
}

impl Iterator for Emitter {
    type Item = Encoded;

    fn next(&mut self) -> Option<Encoded> {
        let (part, octets) = match self.set.proofs.get(self.part) {
            Some(proof) => {
                let alg = match proof.alg.key_alg(proof.octets.len()) {
                    Some(KeyAlg::MlDsa87) => ProofAlg(self.generation.rules().ml_dsa_87),
                    _ => proof.alg,
                };
                (Part::Proof(self.part as u8, alg), &proof.octets)
            }
            None if self.part == self.set.proofs.len() => (Part::Document, &self.set.octets),
            None => return None,
        };
        let streams = self.whole.is_none();
        let mut end = octets.len();
        let mut packed = None;
        match self.next_piece() {
            Some(piece)
                if piece.range.start == self.offset && (streams || piece.range.end == end) =>
            {
                end = piece.range.end;
                packed = Some(piece.frame.clone());
            }
            Some(piece) if streams => end = piece.range.start.min(self.offset + self.chunk_len),
            None if streams => end = end.min(self.offset + self.chunk_len),
            _ => {}
        }
        let (chunk, last) = (octets.slice(self.offset..end), end == octets.len());
        (self.part, self.offset) = if last { (self.part + 1, 0) } else { (self.part, end) };
        let streamed = if last && part == Part::Document {
            MessageKind::StreamEnd
        } else {
            MessageKind::StreamData
        };
        let kind = self.whole.unwrap_or(streamed);
        let mut frame = self.frame(part, kind, chunk).expect("`new` encoded the same fields");
        if let Some(packed) = packed {
            frame.head = compression::stored(&frame.head);
            frame.body = packed;
            frame.compressed = true;
        }
        Some(frame)
    }
}
