//! The limits that both a parser and its errors name.

/// The most TLVs that one frame may have.
pub const MAX_TLVS: usize = 64;
/// The deepest nesting of CBOR arrays and maps.
pub const MAX_DEPTH: usize = 8;
/// The longest CBOR body.
pub const MAX_LEN: usize = 256 << 10;
