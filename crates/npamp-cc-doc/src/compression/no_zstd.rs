//! Stands in for `codec` in a build without zstd, which neither asks for compression nor gives it.

use bytes::Bytes;

use super::{CompressionFault, Effort};

pub(crate) const IS_AVAILABLE: bool = false;

pub(super) fn compress(_: &[u8], _: Effort) -> Option<Bytes> {
    None
}

pub(super) fn content_len(_: &[u8]) -> Result<u64, CompressionFault> {
    Err(CompressionFault::Unasked)
}

pub(super) fn after_first_frame(_: &[u8]) -> Option<&[u8]> {
    None
}

pub(super) fn decompress(_: &[u8], _: usize) -> Option<Bytes> {
    None
}
