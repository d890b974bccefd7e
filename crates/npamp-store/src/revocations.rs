//! The revocations that lie in a folder.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::DocumentSet;
use npamp_crypto::ProofAlg;
use npamp_trust::{Policy, Revocations, Signed, TrustedKey};

use crate::delegation::read_unless_large;
use crate::names::{self, Kind};
use crate::proofs::MAX_STATEMENT_LEN;
use crate::{Error, layout};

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
            files.insert(layout::revocation_name(&layout::statement_id(&json)), json.into());
        }
    })?;
    Ok(files)
}

/// One that is damaged says nothing. The next fetch replaces it, which it must not prevent.
fn signed_in(json: &[u8]) -> Revocations {
    Revocations::signed_in(&Signed::from_json(json).ok())
}

pub(crate) fn for_each_revocation(dir: &Path, mut visit: impl FnMut(Vec<u8>)) -> Result<(), Error> {
    let names = names::names(dir, Kind::Files).map_err(Error::io("list", dir))?;
    for name in names.iter().flatten().filter(|name| layout::ends_with(name, layout::REVOCATION)) {
        match read_unless_large(&dir.join(name), MAX_STATEMENT_LEN) {
            Ok(Some(json)) => visit(json),
            Ok(None) => {}
            // Another run has just replaced the folder.
            Err(Error::Io { cause, .. }) if names::is_absent(&cause) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
