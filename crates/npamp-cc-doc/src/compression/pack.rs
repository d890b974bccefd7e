//! Compressing a document or proof once for every transfer of it, and decompressing a peer's payload
//! within bounds that are checked first.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use super::codec::compress;
use super::{MAGIC, MAX_PIECE_LEN, SINGLE_SEGMENT, codec};

/// How hard to compress.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum Effort {
    /// Hundreds of megabytes a second, which a request can wait for.
    Quick,
    /// A few megabytes a second, for a third less.
    Strong,
}

/// Some octets, and their compressed form once there is one. Clones share it.
#[derive(Clone)]
pub(crate) struct Packing(Arc<Shared>);

struct Shared {
    octets: Bytes,
    packed: Mutex<Option<Packed>>,
}

#[derive(Clone)]
struct Packed {
    effort: Effort,
    /// In order. What lies between them did not shrink, and is sent as it is.
    pieces: Arc<[Piece]>,
}

/// One zstd frame, and the octets that it stands for.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub(crate) range: Range<usize>,
    pub(crate) frame: Bytes,
}

impl Packing {
    pub(crate) fn new(octets: Bytes) -> Self {
        Self(Arc::new(Shared { octets, packed: Mutex::new(None) }))
    }

    pub(crate) fn octets(&self) -> &Bytes {
        &self.0.octets
    }

    /// The best pieces so far.
    pub(crate) fn pieces(&self) -> Option<Arc<[Piece]>> {
        self.packed().as_ref().map(|packed| packed.pieces.clone())
    }

    /// How many octets [`pack`](Self::pack) has to read.
    pub(crate) fn work_left(&self, effort: Effort) -> usize {
        let len = self.0.octets.len();
        if len < MIN_LEN || self.has(effort) { 0 } else { len }
    }

    /// It holds no lock while it works, so that no transfer waits for it.
    pub(crate) fn pack(&self, effort: Effort) {
        if self.work_left(effort) == 0 {
            return;
        }
        let octets = &self.0.octets;
        if !self.has(Effort::Quick) {
            let pieces = cut(octets).into();
            self.packed().get_or_insert(Packed { effort: Effort::Quick, pieces });
        }
        if effort == Effort::Quick {
            return;
        }
        // One piece at a time, so that the whole is never held twice.
        for index in 0.. {
            let piece = self.pieces().and_then(|pieces| pieces.get(index).cloned());
            let stronger = piece.map(|piece| strengthen(&piece, octets));
            let mut packed = self.packed();
            let Some(packed) = packed.as_mut() else { return };
            let Some(stronger) = stronger else {
                packed.effort = Effort::Strong;
                return;
            };
            Arc::make_mut(&mut packed.pieces)[index] = stronger;
        }
    }

    fn has(&self, effort: Effort) -> bool {
        self.packed().as_ref().is_some_and(|packed| packed.effort >= effort)
    }

    fn packed(&self) -> MutexGuard<'_, Option<Packed>> {
        self.0.packed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for Packing {
    fn eq(&self, other: &Self) -> bool {
        self.0.octets == other.0.octets
    }
}

impl Eq for Packing {}

impl std::fmt::Debug for Packing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.octets.fmt(f)
    }
}

/// `octets` as a zstd frame of one raw block (RFC 8878 §3.1.1.2), which holds up to 128 KiB.
pub(crate) fn stored(octets: &[u8]) -> Vec<u8> {
    const SIZE_IN_FOUR_OCTETS: u8 = 0x80;
    const LAST_RAW_BLOCK: u32 = 1;
    let len = octets.len() as u32;
    let descriptor = [SIZE_IN_FOUR_OCTETS | SINGLE_SEGMENT];
    let block_header = (len << 3 | LAST_RAW_BLOCK).to_le_bytes();
    [&MAGIC[..], &descriptor, &len.to_le_bytes(), &block_header[..3], octets].concat()
}

/// Compresses `octets` in pieces as long as fit a frame, since each starts without a history.
fn cut(octets: &[u8]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut reach = MAX_PIECE_LEN;
    let mut kept = 0;
    while start < octets.len() && kept + MAX_FRAME_LEN <= MAX_KEPT_LEN {
        let range = start..octets.len().min(start + reach);
        let Some(frame) = compress(&octets[range.clone()], Effort::Quick) else { break };
        // Aim a little short, so that the next attempt rarely overshoots.
        let fitting = range.len() as u64 * MAX_FRAME_LEN as u64 * 7 / 8 / frame.len() as u64;
        reach = fitting.min(MAX_PIECE_LEN as u64) as usize;
        if frame.len() > MAX_FRAME_LEN {
            continue;
        }
        start = range.end;
        if frame.len() <= range.len() / 8 * 7 {
            kept += frame.len();
            pieces.push(Piece { range, frame });
        }
    }
    pieces
}

fn strengthen(piece: &Piece, octets: &[u8]) -> Piece {
    match compress(&octets[piece.range.clone()], Effort::Strong) {
        Some(frame) if frame.len() < piece.frame.len() => Piece { frame, ..piece.clone() },
        _ => piece.clone(),
    }
}

/// Why a frame with COMP is refused. It ends the association.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum CompressionFault {
    #[error("the peer sent a compressed frame that was not asked for")]
    Unasked,
    #[error("a compressed frame passes the decompressed size limit of {MAX_LEN} octets")]
    TooLarge,
    #[error("a compressed frame passes the window limit of {MAX_WINDOW} octets")]
    Window,
    #[error("a compressed frame does not declare its size")]
    Unsized,
    #[error("a compressed frame is not valid zstd, or not of its declared size")]
    Malformed,
}

/// The plaintext of a frame with COMP. Its one buffer has the declared size, and is the window too.
pub fn decompress(payload: &[u8]) -> Result<Bytes, CompressionFault> {
    let mut len = 0_u64;
    let mut rest = payload;
    while !rest.is_empty() {
        len = len.saturating_add(declared_len(rest)?);
        if len > MAX_LEN {
            return Err(CompressionFault::TooLarge);
        }
        rest = codec::after_first_frame(rest).ok_or(CompressionFault::Malformed)?;
    }
    codec::decompress(payload, len as usize).ok_or(CompressionFault::Malformed)
}

/// What the header of the first zstd frame says (RFC 8878 §3.1.1.1).
fn declared_len(frame: &[u8]) -> Result<u64, CompressionFault> {
    let Some(&[descriptor, window, ..]) = frame.strip_prefix(&MAGIC) else {
        return Err(CompressionFault::Malformed);
    };
    if descriptor & SINGLE_SEGMENT == 0 {
        let base = 1_u64 << (10 + (window >> 3));
        if base + base / 8 * u64::from(window & 7) > MAX_WINDOW {
            return Err(CompressionFault::Window);
        }
    }
    codec::content_len(frame)
}

/// Below this, zstd's own headers take what it saves.
const MIN_LEN: usize = 256;
/// One batch of a link's output, which is what a slow reader can make a server hold.
const MAX_FRAME_LEN: usize = 128 << 10;
/// What one document's compressed form may add to a server's memory. The rest goes as it is.
const MAX_KEPT_LEN: usize = 16 << 20;
/// A piece and its TLVs.
const MAX_LEN: u64 = MAX_PIECE_LEN as u64 + (4 << 10);
/// What RFC 8878 §3.1.1.1.2 recommends that decoders support.
const MAX_WINDOW: u64 = 8 << 20;
