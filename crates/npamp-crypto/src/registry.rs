use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::digest::BuiltIn;
use crate::{Digest, DigestAlg, DigestAlgorithm, KeyAlg, ProofAlg};

/// What the `digest_alg` and `proof_alg` identifiers mean to this peer (CC-DOC §6.4).
///
/// The default has every named [`DigestAlg`] and [`ProofAlg`]. Clones are cheap.
#[derive(Clone)]
pub struct Registry {
    digests: Arc<BTreeMap<DigestAlg, Arc<dyn DigestAlgorithm>>>,
    verifiers: Arc<BTreeMap<ProofAlg, Arc<dyn ProofVerifier>>>,
    sha256_rebound: bool,
}

impl Registry {
    /// Binds `alg` to a hash function, replacing what it meant before.
    pub fn with_digest(mut self, alg: DigestAlg, algorithm: Arc<dyn DigestAlgorithm>) -> Self {
        Arc::make_mut(&mut self.digests).insert(alg, algorithm);
        if alg == DigestAlg::SHA256 {
            self.sha256_rebound = true;
        }
        self
    }

    /// Binds `alg` to a verifier, replacing what it meant before.
    pub fn with_verifier(mut self, alg: ProofAlg, verifier: Arc<dyn ProofVerifier>) -> Self {
        Arc::make_mut(&mut self.verifiers).insert(alg, verifier);
        self
    }

    /// The hash function that `alg` names.
    pub fn digest_algorithm(&self, alg: DigestAlg) -> Option<&Arc<dyn DigestAlgorithm>> {
        self.digests.get(&alg)
    }

    /// Whether `alg` is [`DigestAlg::SHA256`] and still means this crate's own SHA-256.
    ///
    /// A registered hash function may claim any name and identifier, so neither shows this.
    pub fn is_own_sha256(&self, alg: DigestAlg) -> bool {
        alg == DigestAlg::SHA256 && !self.sha256_rebound
    }

    /// The identifier of the hash function with this name, ignoring case and hyphens.
    pub fn digest_named(&self, name: &str) -> Option<DigestAlg> {
        let fold = |name: &str| name.to_ascii_lowercase().replace('-', "");
        self.digests.iter().find(|(_, found)| fold(found.name()) == fold(name)).map(|(alg, _)| *alg)
    }

    /// Hashes `octets`, if `alg` is known.
    pub fn digest(&self, alg: DigestAlg, octets: &[u8]) -> Option<Digest> {
        let algorithm = self.digest_algorithm(alg)?;
        let mut hasher = algorithm.hasher();
        hasher.update(octets);
        Digest::new(alg, &**algorithm, hasher.finish())
    }

    /// How to check `proof`, or `None` when it is unsupported.
    pub fn proof_scheme(&self, alg: ProofAlg, proof: &[u8]) -> Option<ProofScheme<'_>> {
        if let Some(verifier) = self.verifiers.get(&alg) {
            return Some(ProofScheme::Custom(&**verifier));
        }
        match alg {
            ProofAlg::RELEASE => Some(ProofScheme::Release),
            ProofAlg::KEY_BINDING => Some(ProofScheme::KeyBinding),
            ProofAlg::PUBLIC_KEY => Some(ProofScheme::PublicKey),
            ProofAlg::TREE_LISTING => Some(ProofScheme::TreeListing),
            ProofAlg::REVOCATION => Some(ProofScheme::Revocation),
            ProofAlg::SIGSTORE | ProofAlg::RELEASE_SIGSTORE | ProofAlg::OMS => {
                Some(ProofScheme::Sigstore)
            }
            ProofAlg::CONTENT_DIGEST => {
                let (alg, value) = proof.split_first_chunk()?;
                let alg = DigestAlg(u16::from_be_bytes(*alg));
                self.digest_algorithm(alg)?;
                Some(ProofScheme::ContentDigest(alg, value.to_vec()))
            }
            _ => alg.key_alg(proof.len()).map(ProofScheme::Signature),
        }
    }
}

impl Default for Registry {
    fn default() -> Self {
        fn entry<D: sha2::Digest + Send + 'static>(name: &'static str) -> Arc<dyn DigestAlgorithm> {
            Arc::new(BuiltIn::<D>(name, PhantomData))
        }
        let digests = BTreeMap::from([
            (DigestAlg::SHA256, entry::<sha2::Sha256>("sha256")),
            (DigestAlg::SHA384, entry::<sha2::Sha384>("sha384")),
            (DigestAlg::SHA512, entry::<sha2::Sha512>("sha512")),
            (DigestAlg::SHA3_256, entry::<sha3::Sha3_256>("sha3-256")),
            (DigestAlg::SHA3_384, entry::<sha3::Sha3_384>("sha3-384")),
            (DigestAlg::SHA3_512, entry::<sha3::Sha3_512>("sha3-512")),
        ]);
        Self { digests: Arc::new(digests), verifiers: Arc::default(), sha256_rebound: false }
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("digests", &self.digests.keys())
            .field("verifiers", &self.verifiers.keys())
            .finish()
    }
}

/// Checks a kind of proof that npamp does not know, such as a transparency receipt.
pub trait ProofVerifier: Send + Sync {
    /// Whether `proof` holds for exactly these document octets.
    fn verify(&self, document: &[u8], proof: &[u8]) -> bool;
}

/// What a recognised proof is.
#[non_exhaustive]
pub enum ProofScheme<'a> {
    /// A raw signature over the document.
    Signature(KeyAlg),
    /// A digest of the document, with its asserted value.
    ContentDigest(DigestAlg, Vec<u8>),
    /// A signed release.
    Release,
    /// A signed key binding.
    KeyBinding,
    /// A signer's public key.
    PublicKey,
    /// A kind that the caller registered.
    Custom(&'a dyn ProofVerifier),
    /// The listing of a tree, for which only a release can vouch.
    TreeListing,
    /// A signed revocation of a key.
    Revocation,
    /// A Sigstore bundle, over the document or over its release.
    Sigstore,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_six_digests_give_the_fips_answers_for_abc() {
        let answers = [
            (0x12, "sha256:ba7816bf8f01cfea", 32),
            (0x20, "sha384:cb00753f45a35e8b", 48),
            (0x13, "sha512:ddaf35a193617aba", 64),
            (0x16, "sha3-256:3a985da74fe225b2", 32),
            (0x15, "sha3-384:ec01498288516fc9", 48),
            (0x14, "sha3-512:b751850b1a57168a", 64),
        ];
        for (alg, start, len) in answers {
            let digest = Registry::default().digest(DigestAlg(alg), b"abc").unwrap();
            assert!(digest.to_string().starts_with(start), "{digest}");
            assert_eq!(digest.octets().len(), len);
        }
        assert_eq!(Registry::default().digest_named("SHA-384"), Some(DigestAlg::SHA384));
    }

    #[test]
    fn a_caller_rebinds_an_identifier() {
        let standard = Registry::default();
        let sha512 = standard.digest_algorithm(DigestAlg::SHA512).unwrap().clone();
        let rebound = standard.clone().with_digest(DigestAlg::SHA256, sha512);
        let digest = rebound.digest(DigestAlg::SHA256, b"abc").unwrap();
        assert!(digest.to_string().starts_with("sha512:ddaf35a193617aba"), "{digest}");
        assert!(!rebound.is_own_sha256(DigestAlg::SHA256));
        assert_eq!(standard.digest(DigestAlg::SHA256, b"").unwrap(), Digest::sha256(b""));
        assert_eq!(standard.digest(DigestAlg(0x99), b""), None);
    }

    #[test]
    fn the_old_ml_dsa_code_point_counts_only_at_ml_dsa_87_length() {
        assert_eq!(ProofAlg(0x0905).key_alg(4627), Some(KeyAlg::MlDsa87));
        assert_eq!(ProofAlg(0x0905).key_alg(3309), None);
    }
}
