//! The algorithms and bounds that each profile fixes.

use std::time::Duration;

use npamp_crypto::KeyAlg;
use npamp_wire::Generation;

use crate::Profile;
use crate::kem::Kem;
use crate::schedule::Hash;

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
