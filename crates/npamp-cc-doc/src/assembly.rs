use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use npamp_bridge::{ContentType, EnvelopeFault, Message, MessageKind};
use npamp_crypto::{Digest, Hasher, ProofAlg, Registry};

use crate::{Binding, BindingFault, BindingTag, DocumentSet, Error, Part, Proof};

/// Assembles one set from the frames of one correlation, in any order (CC-DOC §7.3).
///
/// It has no bounds of its own: [`Endpoint`](crate::Endpoint) adds the limits and timers. Discard
/// it after an error or a complete set.
pub struct Assembly {
    tag: BindingTag,
    registry: Registry,
    subject: Option<Subject>,
    /// With its media type.
    document: Option<Piece<String>>,
    proofs: BTreeMap<u8, Piece<ProofAlg>>,
    size: u64,
}

/// What the first part said of the document, which every other must repeat.
struct Subject {
    doc_id: Bytes,
    digest: Digest,
    proof_count: u8,
    hasher: Box<dyn Hasher>,
}

struct Piece<T> {
    label: T,
    octets: Octets,
    closed: bool,
}

enum Octets {
    /// The first chunk, in the buffer that it came in.
    Adopted(Bytes),
    Copied(Vec<u8>),
}

impl Assembly {
    /// An empty assembly. `registry` decides which digests are known.
    pub fn new(tag: BindingTag, registry: Registry) -> Self {
        Self { tag, registry, subject: None, document: None, proofs: BTreeMap::new(), size: 0 }
    }

    /// Takes one frame, and returns the set once it is complete and matches its digest.
    pub fn push(&mut self, message: Message) -> Result<Option<DocumentSet>, Error> {
        self.push_from(message, None)
    }

    /// `buffer_len` is the size of the message's buffer, if it has one to itself. A part that nearly
    /// fills that is not copied. Any other could keep much more alive than the limits count.
    pub(crate) fn push_from(
        &mut self,
        mut message: Message,
        buffer_len: Option<usize>,
    ) -> Result<Option<DocumentSet>, Error> {
        let binding = Binding::take(&mut message.body, self.tag)?;
        let (kind, chunk) = (message.envelope.kind, &message.body);
        let streamed = matches!(kind, MessageKind::StreamData | MessageKind::StreamEnd);
        let fills_buffer = buffer_len.is_some_and(|len| chunk.len() >= len - len / 16);
        let subject = match self.subject.take() {
            Some(subject) => subject,
            None => Subject::new(&binding, &self.registry)?,
        };
        self.check_agreement(&subject, &binding)?;
        let subject = self.subject.insert(subject);
        match binding.part {
            // MAP §2, like every other mapping. It says nothing of proofs, which are rarely JSON.
            Part::Document if message.envelope.content_type != ContentType::JSON => {
                return Err(EnvelopeFault::NotJson.into());
            }
            Part::Document => {
                let first = self.document.is_none();
                let piece = self
                    .document
                    .get_or_insert_with(|| Piece::new(binding.media_type.clone(), fills_buffer));
                piece.append(
                    &binding.media_type,
                    BindingFault::MediaType,
                    chunk,
                    first,
                    streamed,
                )?;
                subject.hasher.update(chunk);
            }
            Part::Proof(index, alg) => {
                let first = !self.proofs.contains_key(&index);
                let piece =
                    self.proofs.entry(index).or_insert_with(|| Piece::new(alg, fills_buffer));
                piece.append(&alg, BindingFault::ProofAlg, chunk, first, streamed)?;
            }
        }
        self.size += chunk.len() as u64;
        if kind == MessageKind::StreamEnd {
            self.document.iter_mut().for_each(|piece| piece.closed = true);
            self.proofs.values_mut().for_each(|piece| piece.closed = true);
        }
        self.finish().transpose()
    }

    /// The octets held so far.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// §6.2 and §6.3, with the same verdict whichever of two parts came first.
    fn check_agreement(&self, subject: &Subject, binding: &Binding) -> Result<(), Error> {
        let unbound = || match binding.part {
            // Until the document comes, nothing tells which of two proofs is the stray one.
            Part::Proof(index, _) if self.document.is_none() => self
                .proofs
                .keys()
                .copied()
                .chain([index])
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            Part::Proof(index, _) => vec![index],
            Part::Document if self.document.is_some() => Vec::new(),
            Part::Document => self.proofs.keys().copied().collect(),
        };
        if binding.doc_id != subject.doc_id {
            return Err(match (binding.part, &self.document) {
                (Part::Document, Some(_)) => BindingFault::SecondDocument.into(),
                _ => Error::ProofUnbound(unbound()),
            });
        }
        let same_digest =
            binding.digest_alg == subject.digest.alg() && subject.digest.matches(&binding.digest);
        if !same_digest || binding.proof_count != subject.proof_count {
            return Err(BindingFault::Disagrees(unbound()).into());
        }
        Ok(())
    }

    /// The digest is compared last, so that no verdict depends on the order of arrival.
    fn finish(&mut self) -> Option<Result<DocumentSet, Error>> {
        let complete = self.document.as_ref()?.closed
            && self.proofs.len() == usize::from(self.subject.as_ref()?.proof_count)
            && self.proofs.values().all(|piece| piece.closed);
        let Subject { doc_id, digest: declared, hasher, .. } =
            self.subject.take_if(|_| complete)?;
        let algorithm = self.registry.digest_algorithm(declared.alg())?;
        let Some(computed) = Digest::new(declared.alg(), &**algorithm, hasher.finish()) else {
            return Some(Err(BindingFault::DigestLen.into()));
        };
        if computed != declared {
            return Some(Err(Error::DigestMismatch { declared, computed }));
        }
        let document = self.document.take()?;
        let proofs = std::mem::take(&mut self.proofs)
            .into_values()
            .map(|piece| Proof::new(piece.label, piece.octets.into_bytes()));
        let octets = document.octets.into_bytes();
        let mut set = DocumentSet::hashed(doc_id, document.label, octets, computed, &self.registry);
        proofs.for_each(|proof| set.push_proof(proof));
        Some(Ok(set))
    }
}

impl Subject {
    fn new(binding: &Binding, registry: &Registry) -> Result<Self, BindingFault> {
        let alg = binding.digest_alg;
        let algorithm = registry.digest_algorithm(alg).ok_or(BindingFault::DigestAlg(alg))?;
        Ok(Self {
            // A slice would keep the whole receive buffer alive.
            doc_id: Bytes::copy_from_slice(&binding.doc_id),
            digest: Digest::new(alg, &**algorithm, binding.digest.to_vec())
                .ok_or(BindingFault::DigestLen)?,
            proof_count: binding.proof_count,
            hasher: algorithm.hasher(),
        })
    }
}

impl<T: PartialEq> Piece<T> {
    fn new(label: T, adopts: bool) -> Self {
        let octets =
            if adopts { Octets::Adopted(Bytes::new()) } else { Octets::Copied(Vec::new()) };
        Self { label, octets, closed: false }
    }

    fn append(
        &mut self,
        label: &T,
        changed: BindingFault,
        chunk: &Bytes,
        first: bool,
        streamed: bool,
    ) -> Result<(), BindingFault> {
        if self.closed || !(first || streamed) {
            return Err(BindingFault::Repeated);
        }
        if *label != self.label {
            return Err(changed);
        }
        self.octets.append(chunk);
        self.closed = !streamed;
        Ok(())
    }
}

impl Octets {
    fn append(&mut self, chunk: &Bytes) {
        match self {
            Self::Adopted(first) if first.is_empty() => *first = chunk.clone(),
            Self::Copied(octets) => octets.extend_from_slice(chunk),
            Self::Adopted(first) => *self = Self::Copied([&first[..], chunk].concat()),
        }
    }

    fn into_bytes(self) -> Bytes {
        match self {
            Self::Adopted(octets) => octets,
            Self::Copied(octets) => octets.into(),
        }
    }
}
