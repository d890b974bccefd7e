use bytes::Bytes;
use nom::combinator::all_consuming;
use nom::multi::length_data;
use nom::number::complete::{be_u8, be_u16};
use nom::{IResult, Parser};
use npamp_crypto::{DigestAlg, ProofAlg};
use npamp_wire::{MAX_TLVS, Tlv};

use crate::{BindingFault, BindingTag};

/// The DocumentBinding descriptor (CC-DOC §6.2). Its fields are the producer's claims.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Binding {
    /// The part that this frame carries.
    pub part: Part,
    /// The document's identifier, opaque to a consumer.
    pub doc_id: Bytes,
    /// The document's media type; it may be empty on a proof.
    pub media_type: String,
    /// The digest's algorithm.
    pub digest_alg: DigestAlg,
    /// The digest of the whole document.
    pub digest: Bytes,
    /// How many proofs complete the set.
    pub proof_count: u8,
}

/// Which part of a set a frame carries.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Part {
    /// The document.
    Document,
    /// The proof with this index and algorithm.
    Proof(u8, ProofAlg),
}

impl Binding {
    /// Takes the binding, and any unknown TLVs before it, off a Bridge message's body. Parsing
    /// stops there, so whatever follows is content even if it looks like a TLV.
    pub fn take(body: &mut Bytes, tag: BindingTag) -> Result<Self, BindingFault> {
        // The envelope and the label count towards the frame's TLV limit.
        for _ in 2..MAX_TLVS {
            let is_binding = Tlv::peek(body) == Some(tag.tag());
            match Tlv::take(body) {
                Ok(tlv) if is_binding => return Self::decode(&tlv.value),
                Ok(_) => {}
                Err(_) if is_binding => return Err(BindingFault::Length),
                Err(npamp_wire::Error::CriticalTlv(_)) => return Err(BindingFault::CriticalTlv),
                Err(_) => break,
            }
        }
        Err(BindingFault::Absent)
    }

    /// Parses the TLV's value. The fields are slices of it.
    pub fn decode(value: &Bytes) -> Result<Self, BindingFault> {
        let short = || length_data(be_u8);
        let parsed: IResult<&[u8], _, ()> =
            all_consuming((be_u8, short(), short(), be_u16, short(), be_u8, be_u8, be_u16))
                .parse(value);
        let (_, (kind, doc_id, media_type, digest_alg, digest, proof_count, index, proof_alg)) =
            parsed.map_err(|_| BindingFault::Length)?;
        let part = match kind {
            // §6.2 has proof_index ignored here; its rule against proof_count would otherwise
            // reject every set without proofs.
            1 if proof_alg != 0 => return Err(BindingFault::ProofAlg),
            1 if media_type.is_empty() => return Err(BindingFault::MediaType),
            1 => Part::Document,
            2 if index >= proof_count => return Err(BindingFault::ProofIndex),
            2 => Part::Proof(index, ProofAlg(proof_alg)),
            _ => return Err(BindingFault::PartKind(kind)),
        };
        if doc_id.is_empty() {
            return Err(BindingFault::DocId);
        }
        Ok(Self {
            part,
            doc_id: value.slice_ref(doc_id),
            media_type: str::from_utf8(media_type).map_err(|_| BindingFault::MediaType)?.to_owned(),
            digest_alg: DigestAlg(digest_alg),
            digest: value.slice_ref(digest),
            proof_count,
        })
    }

    /// The TLV's value.
    pub fn encode(&self) -> Result<Vec<u8>, BindingFault> {
        let len = |field: &[u8]| u8::try_from(field.len()).map_err(|_| BindingFault::Length);
        let (kind, index, proof_alg) = match self.part {
            Part::Document => (1, 0, 0),
            Part::Proof(index, alg) => (2, index, alg.0),
        };
        let media_type = self.media_type.as_bytes();
        Ok([
            &[kind, len(&self.doc_id)?][..],
            &self.doc_id,
            &[len(media_type)?],
            media_type,
            &self.digest_alg.0.to_be_bytes(),
            &[len(&self.digest)?],
            &self.digest,
            &[self.proof_count, index],
            &proof_alg.to_be_bytes(),
        ]
        .concat())
    }
}
