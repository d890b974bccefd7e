use std::fmt;
use std::marker::PhantomData;

use data_encoding::HEXLOWER;
use subtle::ConstantTimeEq;

/// A `digest_alg` identifier. None is assigned; the named values are the multihash codes.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct DigestAlg(pub u16);

impl DigestAlg {
    /// SHA-256, the default.
    pub const SHA256: Self = Self(0x12);
    /// SHA-384.
    pub const SHA384: Self = Self(0x20);
    /// SHA-512.
    pub const SHA512: Self = Self(0x13);
    /// SHA3-256.
    pub const SHA3_256: Self = Self(0x16);
    /// SHA3-384.
    pub const SHA3_384: Self = Self(0x15);
    /// SHA3-512.
    pub const SHA3_512: Self = Self(0x14);
}

/// A hash function that a [`Registry`](crate::Registry) can bind to a [`DigestAlg`].
pub trait DigestAlgorithm: Send + Sync {
    /// A lowercase name, such as `sha256`.
    fn name(&self) -> &'static str;
    /// The length of a digest in octets.
    fn output_len(&self) -> u8;
    /// Starts a computation.
    fn hasher(&self) -> Box<dyn Hasher>;
}

/// One digest computation in progress.
pub trait Hasher: Send {
    /// Absorbs more input.
    fn update(&mut self, octets: &[u8]);
    /// The digest of everything absorbed.
    fn finish(self: Box<Self>) -> Vec<u8>;
}

/// A digest and its algorithm. Equality takes constant time.
#[derive(Clone, Eq)]
pub struct Digest {
    alg: DigestAlg,
    name: &'static str,
    octets: Vec<u8>,
}

impl Digest {
    /// A digest as `algorithm` computed it or as a peer asserts it; `None` at the wrong length.
    pub fn new(alg: DigestAlg, algorithm: &dyn DigestAlgorithm, octets: Vec<u8>) -> Option<Self> {
        let name = algorithm.name();
        (octets.len() == usize::from(algorithm.output_len())).then_some(Self { alg, name, octets })
    }

    /// The SHA-256 digest of `octets`.
    pub fn sha256(octets: &[u8]) -> Self {
        let octets = <sha2::Sha256 as sha2::Digest>::digest(octets).to_vec();
        Self { alg: DigestAlg::SHA256, name: "sha256", octets }
    }

    /// The identifier on the wire.
    pub fn alg(&self) -> DigestAlg {
        self.alg
    }

    /// The algorithm's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The value.
    pub fn octets(&self) -> &[u8] {
        &self.octets
    }

    /// The value in lowercase hexadecimal.
    pub fn hex(&self) -> String {
        HEXLOWER.encode(&self.octets)
    }

    /// Whether the value is `octets`, in constant time (CC-DOC §5).
    pub fn matches(&self, octets: &[u8]) -> bool {
        self.octets.ct_eq(octets).into()
    }
}

impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        self.alg == other.alg && self.matches(&other.octets)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub(crate) struct BuiltIn<D>(pub(crate) &'static str, pub(crate) PhantomData<fn() -> D>);

impl<D: sha2::Digest + Send + 'static> DigestAlgorithm for BuiltIn<D> {
    fn name(&self) -> &'static str {
        self.0
    }

    fn output_len(&self) -> u8 {
        <D as sha2::Digest>::output_size() as u8
    }

    fn hasher(&self) -> Box<dyn Hasher> {
        Box::new(Running(D::new()))
    }
}

struct Running<D>(D);

impl<D: sha2::Digest + Send> Hasher for Running<D> {
    fn update(&mut self, octets: &[u8]) {
        self.0.update(octets);
    }

    fn finish(self: Box<Self>) -> Vec<u8> {
        self.0.finalize().to_vec()
    }
}
