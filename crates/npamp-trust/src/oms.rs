//! A folder's OMS signature against a policy. It rides on the main document, and lists the other files.

use std::sync::Arc;

use npamp_crypto::ProofAlg;
use npamp_model::Listing;
use npamp_model::path::is_housekeeping;
use npamp_oms::{Bundle, Error, Manifest};

use crate::evidence::Claim;
use crate::verified::Finding;
use crate::{Assurance, Refusal};

pub(crate) fn is_carried(claim: Claim<'_>) -> bool {
    claim.evidence.set.proofs().iter().any(|proof| proof.alg == ProofAlg::OMS)
}

/// `verify` gets the set's one signature, parsed and as its file.
pub(crate) fn weigh(
    claim: Claim<'_>,
    verify: impl FnOnce(&Bundle, &[u8]) -> Result<Manifest, Error>,
) -> Result<Finding, Refusal> {
    let set = claim.evidence.set;
    let mut proofs =
        set.proofs().iter().enumerate().filter(|(_, proof)| proof.alg == ProofAlg::OMS);
    let (index, proof) = proofs.next().ok_or(Error::Absent)?;
    if proofs.any(|(_, other)| other != proof) {
        return Err(Error::Malformed("there are several".into()).into());
    }
    let manifest = verify(&Bundle::from_json(&proof.octets)?, &proof.octets)?;

    // Only a listing tells the path of a main document that does not have the usual one.
    let (usual, sha256) = (claim.context.mapping.file_name(), set.sha256().hex());
    let is_signed = match manifest.sha256(usual) {
        Some(signed) => signed == sha256,
        None => manifest.files().any(|(_, signed)| signed == sha256),
    };
    if !is_signed {
        return Err(Error::Changed(usual.into()).into());
    }
    let mut finding = Finding::digest_only();
    finding.assurance = Assurance::Signature;
    finding.heeds_release = false;
    finding.manifest = Some(Arc::new(manifest));
    finding.rely_on([index]);
    Ok(finding)
}

/// Refuses a listing that does not have exactly the signed files, besides those that are ignored.
pub(crate) fn check_listing(manifest: &Manifest, listing: &Listing) -> Result<(), Error> {
    listing.files().try_for_each(|file| manifest.check_file(&file.path, &file.sha256))?;
    if let Some(root) =
        listing.roles().filter_map(|role| listing.root(role)).find(|it| manifest.ignores(&it.path))
    {
        return Err(Error::Unsigned(root.path.clone()));
    }
    let is_missing =
        |path: &&str| listing.file(path).is_none() && !path.split('/').any(is_housekeeping);
    match manifest.files().map(|(path, _)| path).find(is_missing) {
        Some(path) => Err(Error::Missing(path.into())),
        None => Ok(()),
    }
}
