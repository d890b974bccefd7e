//! The calls into zstd, which is all of this crate that needs a C compiler.

use bytes::Bytes;
use zstd_safe::{CCtx, CParameter, DCtx};

use super::{CompressionFault, Effort, MAX_PIECE_LEN};

pub(crate) const IS_AVAILABLE: bool = true;

/// It fails only for want of memory, and the octets then go as they are.
pub(super) fn compress(octets: &[u8], effort: Effort) -> Option<Bytes> {
    use CParameter::{ChainLog, CompressionLevel, HashLog, WindowLog};
    let window = WindowLog(MAX_PIECE_LEN.ilog2());
    let parameters: &[_] = match effort {
        Effort::Quick => &[CompressionLevel(3), window],
        // Tables of 12 MiB instead of 48, for 2% more output.
        Effort::Strong => &[CompressionLevel(19), window, ChainLog(21), HashLog(20)],
    };
    let mut context = CCtx::try_create()?;
    for &parameter in parameters {
        context.set_parameter(parameter).ok()?;
    }
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(octets.len()));
    context.compress2(&mut frame, octets).ok()?;
    Some(Bytes::copy_from_slice(&frame))
}

/// The size that the first frame of `frames` declares for its content.
pub(super) fn content_len(frames: &[u8]) -> Result<u64, CompressionFault> {
    let len = zstd_safe::get_frame_content_size(frames).map_err(|_| CompressionFault::Malformed)?;
    len.ok_or(CompressionFault::Unsized)
}

pub(super) fn after_first_frame(frames: &[u8]) -> Option<&[u8]> {
    frames.get(zstd_safe::find_frame_compressed_size(frames).ok()?..)
}

/// The content of `frames`, if it has exactly `len` octets.
pub(super) fn decompress(frames: &[u8], len: usize) -> Option<Bytes> {
    let mut plain = Vec::with_capacity(len);
    (DCtx::create().decompress(&mut plain, frames) == Ok(len)).then(|| plain.into())
}
