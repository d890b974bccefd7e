//! Decompressing a peer's payload, within bounds that are checked first.

use bytes::Bytes;

use super::{MAGIC, MAX_PIECE_LEN, SINGLE_SEGMENT, codec};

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

/// A piece and its TLVs.
const MAX_LEN: u64 = MAX_PIECE_LEN as u64 + (4 << 10);
/// What RFC 8878 §3.1.1.1.2 recommends that decoders support.
const MAX_WINDOW: u64 = 8 << 20;
