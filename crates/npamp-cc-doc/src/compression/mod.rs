//! The COMP flag, which neither draft gives an algorithm. Ours is zstd (RFC 8878).
//!
//! A payload is a run of zstd frames that each declare their size, and it depends on no other
//! payload. Ours has two: the TLVs as they are, then a piece of a document or proof. So a piece is
//! compressed once for every peer, and its length tells nothing of what a peer chose.

#[cfg_attr(not(feature = "zstd"), path = "no_zstd.rs")]
mod codec;
mod pack;

pub(crate) use self::codec::IS_AVAILABLE;
pub use self::pack::{CompressionFault, Effort, decompress};
pub(crate) use self::pack::{Packing, Piece, stored};

/// The algorithm's name in a request.
pub(crate) const NAME: &str = "zstd";

const MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
/// RFC 8878 §3.1.1.1.1.2: the window is the content's size, and has no octet of its own.
const SINGLE_SEGMENT: u8 = 0x20;
/// The most content in one piece.
const MAX_PIECE_LEN: usize = 4 << 20;
