//! A verified bundle for a caller that stores it in a way of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use npamp_cc_doc::Mapping;
use npamp_origin::Whole;
use npamp_store::Coverage;
use npamp_trust::VerifiedBundle;

use super::job::Job;
use crate::keeper::Keeper;
use crate::report::Via;
use crate::{Result, coverage, notice};

pub(crate) struct Collected {
    pub(crate) via: Via,
    pub(crate) mapping: Arc<dyn Mapping>,
    pub(crate) all: VerifiedBundle,
    pub(crate) coverage: Coverage,
}

#[derive(Clone)]
pub(super) struct Collect {
    pub(super) earlier: PathBuf,
}

impl Job for Collect {
    type Subject = Whole;
    type Report = Collected;

    fn subject(&self) -> Whole {
        Whole
    }

    fn copy(&self) -> Option<&Path> {
        None
    }

    fn earlier_copy(&self) -> Option<&Path> {
        Some(&self.earlier)
    }

    fn keep(
        &self,
        keeper: &Keeper,
        via: Via,
        mapping: &Arc<dyn Mapping>,
        all: VerifiedBundle,
    ) -> Result<Collected> {
        let coverage = coverage::of_fetched(&**mapping, &all, &keeper.settings)?;
        keeper.keep_document(all.main(), &[], None)?;
        let events = &keeper.settings.events;
        notice::unchecked_proofs(all.documents().map(|(_, verified)| verified), events);
        Ok(Collected { via, mapping: mapping.clone(), all, coverage })
    }
}
