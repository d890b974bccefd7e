//! Reading what proofs claim, without a policy.

use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{Mapping, Proof, Role};
use npamp_store::{Trees, layout, read_file};
use npamp_trust::Verified;

use super::job::Job;
use crate::keeper::Keeper;
use crate::report::{Claims, Via};
use crate::{Result, Settings};

#[derive(Clone)]
pub(super) struct Inspect;

impl Job for Inspect {
    type Subject = Role;
    type Report = Claims;

    fn subject(&self) -> Role {
        Role::Main
    }

    fn copy(&self) -> Option<&Path> {
        None
    }

    fn keep(&self, _: &Keeper, _: Via, _: &Arc<dyn Mapping>, main: Verified) -> Result<Claims> {
        Ok(Claims::of_document(main.set()))
    }
}

/// A folder is shown even if its files do not match their proofs, since that is when one looks.
pub(super) fn local(path: &Path, settings: &Settings) -> Result<Claims> {
    if let Some(alg) = layout::statement_kind(&path.to_string_lossy()) {
        return Ok(Claims::of_proofs(&[Proof::new(alg, read_file(path, settings.max_size)?)]));
    }
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Checked;
    Ok(Claims::of_folder(&loader.load_path(path)?))
}
