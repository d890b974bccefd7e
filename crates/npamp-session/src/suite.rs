//! The security profiles, and the algorithms and bounds that each fixes.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use npamp_crypto::KeyAlg;
use npamp_wire::Generation;

use crate::kem::Kem;
use crate::schedule::Hash;

/// A security profile. Later ones are stronger.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum Profile {
    /// X25519MLKEM768, SHA-256 and Ed25519.
    #[default]
    Standard = 1,
    /// SecP384r1MLKEM1024, SHA-384, ML-DSA-87 or Ed25519, and both AEADs in turn.
    High = 2,
    /// As High, with ML-DSA-87 only and the shortest key lifetimes.
    Sovereign = 3,
}

impl Profile {
    /// Every profile, the weakest first.
    pub const ALL: &[Self] = &[Self::Standard, Self::High, Self::Sovereign];

    /// Whether the generation specifies this profile fully.
    pub fn is_offered_on(self, generation: Generation) -> bool {
        self == Self::Standard || generation.rules().higher_profiles
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Standard => "standard",
            Self::High => "high",
            Self::Sovereign => "sovereign",
        })
    }
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().find(|profile| profile.to_string().eq_ignore_ascii_case(name));
        found.copied().ok_or("use standard, high or sovereign")
    }
}

/// A cipher that protects frames.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Aead {
    /// AES-256-GCM.
    Aes256Gcm = 1,
    /// ChaCha20-Poly1305.
    ChaCha20Poly1305 = 2,
}

/// What a profile fixes.
pub(crate) struct Parameters {
    pub(crate) kem: Kem,
    pub(crate) hash: Hash,
    /// The preferred one first.
    pub(crate) signatures: &'static [KeyAlg],
    pub(crate) aead_count: usize,
    pub(crate) epoch: EpochBounds,
}

/// What one key may protect (draft-02, "Numeric Bounds and Timers").
#[derive(Clone, Copy)]
pub(crate) struct EpochBounds {
    pub(crate) age: Duration,
    pub(crate) frames: u64,
    pub(crate) octets: u64,
}

impl Profile {
    /// The algorithms that an identity may have, the preferred one first.
    pub fn identity_algs(self) -> &'static [KeyAlg] {
        self.parameters().signatures
    }

    pub(crate) fn parameters(self) -> Parameters {
        let bounds = |hours, frames: u32, octets: u32| EpochBounds {
            age: Duration::from_hours(hours),
            frames: 1 << frames,
            octets: 1 << octets,
        };
        match self {
            Self::Standard => Parameters {
                kem: Kem::X25519MlKem768,
                hash: Hash::Sha256,
                signatures: &[KeyAlg::Ed25519],
                aead_count: 1,
                epoch: bounds(7 * 24, 24, 40),
            },
            Self::High => Parameters {
                kem: Kem::P384MlKem1024,
                hash: Hash::Sha384,
                signatures: &[KeyAlg::MlDsa87, KeyAlg::Ed25519],
                aead_count: 2,
                epoch: bounds(24, 22, 36),
            },
            Self::Sovereign => Parameters {
                signatures: &[KeyAlg::MlDsa87],
                epoch: bounds(1, 20, 32),
                ..Self::High.parameters()
            },
        }
    }
}

/// The SignatureScheme code point of `alg`.
pub(crate) fn signature_scheme(alg: KeyAlg, generation: Generation) -> u16 {
    match alg {
        KeyAlg::MlDsa87 => generation.rules().ml_dsa_87,
        _ => alg.proof_alg().0,
    }
}
