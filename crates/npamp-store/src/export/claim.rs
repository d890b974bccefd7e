//! Whether one export may take the place of another, and what it must take over.
//!
//! No trusted key is known here. This orders releases, and consumers verify them.

use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, Proof};
use npamp_crypto::{PeerHandle, ProofAlg};
use npamp_trust::{
    KeyBinding, Refusal, Release, Revocation, Revocations, Signed, Standing, check_successor,
};

use crate::Error;
use crate::error::Cause;

/// A release, with the statements that came with it.
pub struct Claim {
    file: Bytes,
    release: Signed<Release>,
    bindings: Vec<Signed<KeyBinding>>,
    revocations: Vec<Signed<Revocation>>,
}

impl Claim {
    /// `None` without a release that can be read.
    pub fn of(proofs: &[Proof]) -> Option<Self> {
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

    /// Refuses `offered` as the successor of this release at `path` if it has no release, another
    /// name, a lower serial, or other content under the same serial.
    pub fn check_successor(&self, offered: Option<&Self>, path: &str) -> Result<(), Error> {
        let (path, held) = (path.to_owned(), self.release());
        let Some(offered) = offered else {
            return Err(Error::OtherRelease { path, held: held.name().into(), offered: None });
        };
        let [ours, theirs] = offered.standings_against(self);
        let is_twin = ours.serial == theirs.serial && offered.release() != held;
        match check_successor(theirs, Some(ours), None) {
            Ok(()) if !is_twin => Ok(()),
            Err(Refusal::Renamed { seen, found }) => {
                Err(Error::OtherRelease { path, held: seen, offered: Some(found) })
            }
            _ => Err(Error::Superseded {
                path,
                held: held.serial(),
                offered: offered.release().serial(),
            }),
        }
    }

    /// The release, which nothing has verified.
    pub fn release(&self) -> &Release {
        self.release.unverified()
    }

    /// The standings of this release and of `other`, once revoked keys' serials are lowered.
    ///
    /// Only the revocations of this one's roots count, and those by which a key revokes itself.
    /// Otherwise a thief could lock the owner out, by revoking the owner's key under any root.
    fn standings_against<'a>(&'a self, other: &'a Self) -> [Standing<'a>; 2] {
        if self.file == other.file {
            return [self.release().into(); 2];
        }
        let known = self.revocations.iter().chain(&other.revocations);
        let revocations = Revocations::signed_in(known.filter(|revocation| self.heeds(revocation)));
        let bindings = [&self.bindings[..], &other.bindings].concat();
        let mut standings = [self, other].map(|claim| Standing {
            name: claim.release().name(),
            serial: revocations.counted_serial(&claim.release, &bindings),
        });
        // The owner's release may have the very serial to which a thief's is lowered, and wins then.
        if standings[0].serial == standings[1].serial {
            for (standing, claim) in standings.iter_mut().zip([self, other]) {
                let is_unrevoked = revocations.cap_of(&claim.release, &bindings).is_none();
                standing.serial = standing.serial.saturating_add(is_unrevoked.into());
            }
        }
        standings
    }

    /// Whether `other` is a later release of the same name.
    pub fn is_behind(&self, other: &Self) -> bool {
        let [ours, theirs] = self.standings_against(other);
        matches!(check_successor(theirs, Some(ours), None), Err(Refusal::Rollback { .. }))
    }

    fn heeds(&self, revocation: &Signed<Revocation>) -> bool {
        let roots = self.roots();
        let revoked = revocation.unverified().key();
        let is_entitled = |key: PeerHandle| key == revoked || roots.contains(&key);
        revocation.claimed_signers().iter().any(|by| by.holds && is_entitled(by.key.handle()))
    }

    fn is_revoked(&self) -> bool {
        let heeded = self.revocations.iter().filter(|revocation| self.heeds(revocation));
        Revocations::signed_in(heeded).cap_of(&self.release, &self.bindings).is_some()
    }

    /// The release's signers, and the keys that have bound them.
    fn roots(&self) -> Vec<PeerHandle> {
        let signers = self.release.claimed_keys();
        let binders = self.bindings.iter().flat_map(Signed::claimed_keys);
        signers.chain(binders).map(|key| key.handle()).collect()
    }
}

/// `bundle` with the revocations among `held`, the proofs at `path`, that it lacks.
///
/// A checkout from before a theft has none, and must not withdraw them. It is refused if one of
/// them names its own signer.
pub fn with_revocations(bundle: &Bundle, held: &[Proof], path: &str) -> Result<Bundle, Error> {
    let own = read_revocations(bundle.main.proofs());
    let mut known = Revocations::signed_in(own.iter().map(|(_, revocation)| revocation));
    let mut lacking = read_revocations(held);
    lacking.retain(|(_, revocation)| known.learn(&Revocations::signed_in([revocation])));
    if lacking.is_empty() {
        return Ok(bundle.clone());
    }
    // Anyone who could write there may have added many, and those must not crowd out the roots' own.
    if let Some(claim) = Claim::of(bundle.main.proofs()) {
        lacking.sort_by_cached_key(|(_, revocation)| !claim.heeds(revocation));
    }
    lacking.truncate(MAX_TAKEN_OVER);
    let mut whole = bundle.clone();
    for set in whole.sources.values_mut().chain([&mut whole.main]) {
        let proofs = lacking.iter().map(|(proof, _)| Proof::clone(proof));
        let with_all = set.as_ref().clone().with_proofs(proofs);
        *set = Arc::new(with_all.map_err(|error| Cause::Set(error).about(path))?);
    }
    if Claim::of(whole.main.proofs()).is_some_and(|claim| claim.is_revoked()) {
        return Err(Error::RevokedSigner { path: path.into() });
    }
    Ok(whole)
}

fn read_revocations(proofs: &[Proof]) -> Vec<(&Proof, Signed<Revocation>)> {
    let revocations = proofs.iter().filter(|proof| proof.alg == ProofAlg::REVOCATION);
    revocations.filter_map(|proof| Some((proof, Signed::from_json(&proof.octets).ok()?))).collect()
}

const MAX_TAKEN_OVER: usize = 128;
