//! Which of two releases is the newer.
//!
//! No trusted key is known here. This orders releases, and consumers verify them.

use std::cmp::Ordering;

use bytes::Bytes;
use npamp_cc_doc::Proof;
use npamp_crypto::{PeerHandle, ProofAlg};
use npamp_store::{Error, layout};
use npamp_trust::{KeyBinding, Release, Revocation, Revocations, Signed};

use super::objects::{Objects, Prefix, in_parallel};

/// A release, with the statements that came with it.
pub(super) struct Claim {
    file: Bytes,
    release: Signed<Release>,
    bindings: Vec<Signed<KeyBinding>>,
    revocations: Vec<Signed<Revocation>>,
}

#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Rank {
    serial: u64,
    /// The owner's release may have the very serial to which a thief's is lowered.
    is_unrevoked: bool,
}

impl Claim {
    /// `None` without a release that can be read.
    pub(super) fn of(proofs: &[Proof]) -> Option<Self> {
        let of_kind = |alg| proofs.iter().filter(move |proof| proof.alg == alg);
        let file = of_kind(ProofAlg::RELEASE).next()?.octets.clone();
        Some(Self {
            release: Signed::from_json(&file).ok()?,
            file,
            bindings: of_kind(ProofAlg::KEY_BINDING)
                .filter_map(|proof| Signed::from_json(&proof.octets).ok())
                .collect(),
            revocations: of_kind(ProofAlg::REVOCATION)
                .filter_map(|proof| Signed::from_json(&proof.octets).ok())
                .collect(),
        })
    }

    /// That of the plain copies, whose main document has one of the names `mains`.
    pub(super) async fn of_copies(
        prefix: &Prefix,
        objects: &Objects,
        mains: &[&str],
    ) -> Result<Option<Self>, Error> {
        let releases: Vec<String> = mains.iter().map(|main| layout::release_name(main)).collect();
        let mut reads = Vec::new();
        for (path, meta) in objects {
            let Some(alg) = layout::statement_kind(path) else { continue };
            let is_another_release = alg == ProofAlg::RELEASE
                && !releases.iter().any(|release| release.eq_ignore_ascii_case(path));
            if path.contains('/') || is_another_release || meta.size > MAX_STATEMENT_LEN {
                continue;
            }
            reads.push(async move {
                let found = prefix.read(path, MAX_STATEMENT_LEN).await?;
                Ok(found.map(|found| Proof::new(alg, found.octets)))
            });
        }
        reads.truncate(MAX_STATEMENTS);
        let proofs: Vec<Proof> = in_parallel(reads).await?.into_iter().flatten().collect();
        Ok(Self::of(&proofs))
    }

    pub(super) fn release(&self) -> &Release {
        self.release.unverified()
    }

    /// How this release ranks against `other`, once revoked keys' serials are lowered.
    ///
    /// Only the revocations of this one's roots count, and those by which a key revokes itself.
    /// Otherwise a thief could lock the owner out, by revoking the owner's key under any root.
    pub(super) fn rank_against(&self, other: &Self) -> Ordering {
        if self.file == other.file {
            return Ordering::Equal;
        }
        let roots = self.roots();
        let counts = |revocation: &&Signed<Revocation>| {
            let revoked = revocation.unverified().key();
            let is_entitled = |key: PeerHandle| key == revoked || roots.contains(&key);
            revocation.claimed_signers().iter().any(|by| by.holds && is_entitled(by.key.handle()))
        };
        let known = self.revocations.iter().chain(&other.revocations);
        let revocations = Revocations::signed_in(known.filter(counts));
        let bindings = [&self.bindings[..], &other.bindings].concat();
        let rank = |release| Rank {
            serial: revocations.counted_serial(release, &bindings),
            is_unrevoked: revocations.cap_of(release, &bindings).is_none(),
        };
        rank(&self.release).cmp(&rank(&other.release))
    }

    /// Whether `other` is a later release of the same name.
    pub(super) fn is_behind(&self, other: &Self) -> bool {
        self.release().name() == other.release().name() && self.rank_against(other).is_lt()
    }

    /// Whether `other` is a different release of the same name and rank.
    pub(super) fn collides_with(&self, other: &Self) -> bool {
        self.release().name() == other.release().name()
            && self.release() != other.release()
            && self.rank_against(other).is_eq()
    }

    /// Whether `other` ranks higher, or is this release with a further signature.
    pub(super) fn yields_to(&self, other: &Self) -> bool {
        let signers = |claim: &Self| claim.release.claimed_keys().count();
        match self.rank_against(other) {
            Ordering::Equal => self.release() == other.release() && signers(self) < signers(other),
            order => order.is_lt(),
        }
    }

    /// The release's signers, and the keys that have bound them.
    fn roots(&self) -> Vec<PeerHandle> {
        let signers = self.release.claimed_keys();
        let binders = self.bindings.iter().flat_map(Signed::claimed_keys);
        signers.chain(binders).map(|key| key.handle()).collect()
    }
}

const MAX_STATEMENT_LEN: u64 = 1 << 20;
/// A document has at most as many proofs.
const MAX_STATEMENTS: usize = 255;
