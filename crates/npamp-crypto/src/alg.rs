//! The identifiers of signature algorithms and kinds of proof.

use std::fmt;

/// A signature algorithm.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum KeyAlg {
    /// Ed25519 (RFC 8032).
    Ed25519,
    /// ML-DSA-87 (FIPS 204).
    MlDsa87,
}

impl KeyAlg {
    /// The length of a signature.
    pub fn signature_len(self) -> usize {
        match self {
            Self::Ed25519 => 64,
            Self::MlDsa87 => 4627,
        }
    }

    /// The `proof_alg` of a raw signature.
    pub fn proof_alg(self) -> ProofAlg {
        match self {
            Self::Ed25519 => ProofAlg::ED25519,
            Self::MlDsa87 => ProofAlg::ML_DSA_87,
        }
    }
}

impl fmt::Display for KeyAlg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ed25519 => "ed25519",
            Self::MlDsa87 => "ml-dsa-87",
        })
    }
}

/// A `proof_alg` identifier. The values from `0xFE00` are npamp's own, and provisional.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct ProofAlg(pub u16);

impl ProofAlg {
    /// A pure Ed25519 signature.
    pub const ED25519: Self = Self(0x0807);
    /// A pure ML-DSA-87 signature with an empty context.
    pub const ML_DSA_87: Self = Self(0x0906);
    /// ML-DSA-87 in draft-01, but ML-DSA-65 since draft-02.
    pub const ML_DSA_87_DRAFT_01: Self = Self(0x0905);
    /// A standalone content digest: a `digest_alg` in two octets, then the value.
    pub const CONTENT_DIGEST: Self = Self(0xFE00);
    /// A release in a DSSE envelope.
    pub const RELEASE: Self = Self(0xFE01);
    /// A key binding in a DSSE envelope.
    pub const KEY_BINDING: Self = Self(0xFE02);
    /// A signer's public key, as SPKI DER.
    pub const PUBLIC_KEY: Self = Self(0xFE03);
    /// The listing of a tree of files, which goes with its main document on request.
    pub const TREE_LISTING: Self = Self(0xFE04);
    /// The revocation of a key, in a DSSE envelope.
    pub const REVOCATION: Self = Self(0xFE05);
    /// A Sigstore bundle over the document.
    pub const SIGSTORE: Self = Self(0xFE06);
    /// A Sigstore bundle over the whole file of the set's release.
    pub const RELEASE_SIGSTORE: Self = Self(0xFE07);
    /// An OMS signature of the folder whose main document this is.
    pub const OMS: Self = Self(0xFE08);
    /// On the wire only: a document or a proof that goes with the main document, for a requester of the whole snapshot.
    pub const EARLY_PART: Self = Self(0xFEFD);
    /// On the wire only: which of those parts make up each source.
    pub const EARLY_SOURCES: Self = Self(0xFEFE);
    /// Stands on the wire for a proof of the main document that the requester has: its position, in one octet.
    pub const HELD_PROOF: Self = Self(0xFEFF);

    /// The key algorithm of a signature of `len` octets under this identifier, if it is one.
    pub fn key_alg(self, len: usize) -> Option<KeyAlg> {
        match self {
            Self::ED25519 => Some(KeyAlg::Ed25519),
            Self::ML_DSA_87 => Some(KeyAlg::MlDsa87),
            Self::ML_DSA_87_DRAFT_01 if len == KeyAlg::MlDsa87.signature_len() => {
                Some(KeyAlg::MlDsa87)
            }
            _ => None,
        }
    }
}

impl fmt::Display for ProofAlg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#06x}", self.0)
    }
}
