//! What a stored folder remembers against its successor: its release, and its revocations.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::DocumentSet;
use npamp_crypto::{ProofAlg, PublicKey};
use npamp_trust::{
    HeldRelease, Policy, Refusal, Release, Revocations, Signed, Standing, TrustedKey,
    check_successor,
};

use crate::keys::MAX_KEY_LEN;
use crate::proofs::MAX_STATEMENT_LEN;
use crate::read::{self, Kind, read_found};
use crate::{Error, layout};

/// Refuses `offered` if it may be older than the release `file` of the folder `dir`.
pub(crate) fn check(
    dir: &Path,
    file: &Bytes,
    offered: &DocumentSet,
    policy: &Policy,
) -> Result<(), Error> {
    // Nobody can be shown to have signed one that cannot be read.
    let Ok(release) = Signed::<Release>::from_json(file) else { return Ok(()) };
    let next = Release::carried_by(offered).map_err(Refusal::MalformedRelease)?;
    let standing = next.as_ref().map(|next| Standing::from(next.unverified()));
    let follows = |held| check_successor(held, standing, policy.release_name());

    // With no trusted author, a serial counts if a signer of the older release has signed it.
    let signed = match (follows(release.unverified().into()), &next) {
        (Ok(()), _) => return Ok(()),
        (Err(Refusal::Rollback { .. }), Some(next)) => next,
        _ => &release,
    };
    let of_signers = Policy::signed_by(signed.claimed_keys().cloned()).threshold(1);
    let authors = if policy.checks_authors() { policy } else { &of_signers };
    policy.needed()?;

    let mut held = HeldRelease::new(authors, &release, file.clone());
    for_each_file(dir, layout::PUBLIC_KEY, MAX_KEY_LEN, |pem| {
        PublicKey::from_pem(&String::from_utf8_lossy(&pem))
            .iter()
            .for_each(|key| held.add_key(key));
    })?;
    for_each_file(dir, layout::BINDING, MAX_STATEMENT_LEN, |json| {
        Signed::from_json(&json).iter().for_each(|binding| held.add_binding(binding));
    })?;
    let of_release = layout::sigstore_name(layout::RELEASE);
    for_each_file(dir, &of_release, MAX_STATEMENT_LEN, |json| held.add_bundle(json))?;
    Ok(held.standing(&revocations_in(dir)?, offered).map_or(Ok(()), follows)?)
}

/// The revocations in the folder `dir`, each under whichever key has signed it.
pub fn revocations_in(dir: &Path) -> Result<Revocations, Error> {
    let mut found = Revocations::default();
    for_each_revocation(dir, |json| {
        found.learn(&signed_in(&json));
    })?;
    Ok(found)
}

/// The revocations by `policy`'s keys that the stored folder `dir` has and `next` lacks, by file name.
///
/// They go with `next` when it replaces the folder's documents, or an origin could make the folder
/// forget them.
pub fn stripped_revocations(
    dir: &Path,
    policy: &Policy,
    next: &DocumentSet,
) -> Result<BTreeMap<String, Bytes>, Error> {
    let mut files = BTreeMap::new();
    if policy.keys().is_empty() {
        return Ok(files);
    }
    let mut kept = Revocations::default();
    for proof in next.proofs().iter().filter(|proof| proof.alg == ProofAlg::REVOCATION) {
        kept.learn(&signed_in(&proof.octets));
    }
    for_each_revocation(dir, |json| {
        if kept.learn(&signed_in(&json).by(policy.keys().iter().map(TrustedKey::handle))) {
            files.insert(layout::revocation_name(&layout::statement_id(&json)), json);
        }
    })?;
    Ok(files)
}

/// One that is damaged says nothing. The next fetch replaces it, which it must not prevent.
fn signed_in(json: &[u8]) -> Revocations {
    Revocations::signed_in(&Signed::from_json(json).ok())
}

pub(crate) fn for_each_revocation(dir: &Path, visit: impl FnMut(Bytes)) -> Result<(), Error> {
    for_each_file(dir, layout::REVOCATION, MAX_STATEMENT_LEN, visit)
}

/// Reads each file of `dir` whose name has `suffix`, but those past `limit`.
fn for_each_file(
    dir: &Path,
    suffix: &str,
    limit: u64,
    mut visit: impl FnMut(Bytes),
) -> Result<(), Error> {
    let names = read::names(dir, Kind::Files).map_err(Error::io("list", dir))?;
    for name in names.iter().flatten().filter(|name| npamp_model::path::ends_with(name, suffix)) {
        match read_found(&dir.join(name), limit) {
            Ok(octets) => visit(octets.into()),
            Err(Error::TooLarge { .. }) => {}
            // Another run has just replaced the folder.
            Err(Error::Io { cause, .. }) if read::is_absent(&cause) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
