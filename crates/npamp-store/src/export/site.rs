//! What the folder to upload holds before an export, and which of it is an export's to change.
//!
//! Every document is written as an object before its plain copy. So a plain copy is ours if the
//! object of its digest is there, even after a crash, and no longer once somebody has edited it.

use std::collections::BTreeSet;
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Proof};
use npamp_crypto::ProofAlg;
use npamp_model::Listing;
use npamp_model::path::check_path;

use super::claim::Claim;
use super::plan::{Plan, Upload, is_proof_path};
use crate::error::shown;
use crate::guard::for_each_revocation;
use crate::index::{Index, Object};
use crate::keys::MAX_KEY_LEN;
use crate::proofs::MAX_STATEMENT_LEN;
use crate::read::{files_below, is_not_git, read_if_present};
use crate::secret::holds_private_key;
use crate::{Error, layout};

pub(super) struct Site<'a> {
    out: &'a Path,
    index: Option<Index>,
}

impl<'a> Site<'a> {
    /// An index that cannot be read may hide a newer release, so only `is_forced` passes over it.
    pub(super) fn read(out: &'a Path, is_forced: bool) -> Result<Self, Error> {
        let path = out.join(Index::PATH);
        let json = read_if_present(&path, Index::MAX_LEN as u64);
        let index = match json.map(|json| json.map(|json| Index::from_json(&json))) {
            Ok(None) => None,
            Ok(Some(Ok(index))) => Some(index),
            _ if is_forced => None,
            Ok(Some(Err(_))) => return Err(Error::NotOurs { path: shown(path.display()) }),
            Err(error) => return Err(error),
        };
        Ok(Self { out, index })
    }

    /// The proofs of the index, and the revocations that lie beside it, as `revoke` leaves them.
    pub(super) fn statements(&self) -> Result<Vec<Proof>, Error> {
        let mut proofs = self.proofs().to_vec();
        for_each_revocation(self.out, |json| proofs.push(Proof::new(ProofAlg::REVOCATION, json)))?;
        Ok(proofs)
    }

    /// Whether the files are a publisher's originals, which only an export of that folder may change.
    fn is_anothers(&self, plan: &Plan) -> bool {
        self.index.as_ref().is_some_and(|old| old.in_place) && !plan.index.in_place
    }

    /// Those of the main document.
    fn proofs(&self) -> &[Proof] {
        self.index.as_ref().map_or(&[], |index| index.main().proofs())
    }

    /// Refuses a plan that goes back in time, or takes the place of another export.
    pub(super) fn check_succession(&self, plan: &Plan) -> Result<(), Error> {
        let path = shown(self.out.display());
        if let Some(index) = self.index.as_ref().filter(|old| old.mapping() != plan.index.mapping())
        {
            return Err(Error::OtherMapping { path, mapping: index.mapping().into() });
        }
        let offered = Claim::of(plan.index.main().proofs());
        let held = [Claim::of(self.proofs()), self.plain_claim(plan)];
        held.iter().flatten().try_for_each(|held| held.check_successor(offered.as_ref(), &path))
    }

    /// Refuses a plan that would replace a file which no export wrote.
    pub(super) fn check_replaces_only_ours(
        &self,
        plan: &Plan,
        withdrawn: &BTreeSet<String>,
    ) -> Result<(), Error> {
        for (path, new) in plan.documents.iter().chain(&plan.proofs) {
            let is_emptied = || {
                let below = files_below(self.out, path, |_| true);
                below.is_ok_and(|it| {
                    !it.is_empty() && it.keys().all(|file| withdrawn.contains(file))
                })
            };
            let found = self.out.join(path).symlink_metadata();
            let is_free = found.map_or(true, |found| found.is_dir() && is_emptied());
            let is_listed_proof =
                self.index.as_ref().is_some_and(|old| old.proof_files.contains(path));
            let is_ours =
                |old: &Bytes| !self.is_anothers(plan) && (is_listed_proof || self.has_object(old));
            if !is_free && !self.content(path).is_some_and(|old| old == *new || is_ours(&old)) {
                return Err(Error::NotOurs { path: shown(self.out.join(path).display()) });
            }
        }
        Ok(())
    }

    /// The plain copies of the last export that `plan` does not have.
    pub(super) fn withdrawn(&self, plan: &Plan) -> BTreeSet<String> {
        let Some(index) = self.index.as_ref().filter(|old| !old.in_place) else {
            return BTreeSet::new();
        };
        let listing = index.tree().and_then(|object| self.content(&object.path()));
        let listing = listing.and_then(|json| Listing::from_json(&json).ok());
        let mut copies = Upload::copies_named_by(index, listing.as_ref());
        copies.retain(|path| !plan.documents.contains_key(path) && !plan.proofs.contains_key(path));
        // Whoever wrote the last index must not get any other file removed.
        copies.retain(|path| {
            is_proof_path(path)
                || check_path(path).is_ok()
                    && self.content(path).is_some_and(|old| self.has_object(&old))
        });
        copies
    }

    /// The release beside the main document's plain copy. In a publisher's folder it may be newer than the index.
    fn plain_claim(&self, plan: &Plan) -> Option<Claim> {
        let file = self.out.join(layout::release_name(&plan.index.main().path));
        let json = read_if_present(&file, MAX_STATEMENT_LEN).ok()??;
        let statements = self.proofs().iter().filter(|proof| proof.alg != ProofAlg::RELEASE);
        let mut proofs = vec![Proof::new(ProofAlg::RELEASE, json)];
        proofs.extend(statements.cloned());
        Claim::of(&proofs)
    }

    fn has_object(&self, octets: &Bytes) -> bool {
        self.out.join(Object::of(&DocumentSet::file(octets.clone())).path()).is_file()
    }

    fn content(&self, path: &str) -> Option<Bytes> {
        read_if_present(&self.out.join(path), MAX_COPY_LEN).ok()?.map(Bytes::from)
    }
}

/// Refuses a folder to upload that holds a private key, or one of the `restricted` documents.
pub(super) fn check_nothing_private(out: &Path, restricted: &[Bytes]) -> Result<(), Error> {
    let limit = restricted.iter().map(|octets| octets.len() as u64).fold(MAX_KEY_LEN, u64::max);
    for path in files_below(out, "", is_not_git)?.keys().filter(|path| !Object::is_path(path)) {
        let file = out.join(path);
        // What cannot be read here, or is too large to be one, an upload does not leak.
        let Ok(Some(octets)) = read_if_present(&file, limit) else { continue };
        let what = match octets {
            _ if holds_private_key(&octets) => "a private key",
            _ if restricted.iter().any(|source| *source == octets) => "only for allowed peers",
            _ => continue,
        };
        return Err(Error::Exposed { path: shown(file.display()), what });
    }
    Ok(())
}

const MAX_COPY_LEN: u64 = 1 << 30;
