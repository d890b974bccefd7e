//! Asking the caller before a watch changes its copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_cc_doc::Mapping;
use npamp_diff::Side;
use npamp_store::{FileSet, read_file, write_file};
use npamp_trust::{Verified, VerifiedBundle};
use tempfile::TempDir;

use super::job::{Job, Mirror, VerifiedBy, Wanted};
use crate::report::Changes;
use crate::{Error, Result, Settings, changes, task};

/// Decides whether an update that has verified may replace a watch's copy.
#[derive(Clone)]
pub struct Gate(Arc<dyn Fn(Candidate) -> BoxFuture<'static, bool> + Send + Sync>);

/// An update that waits for a [`Gate`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// A scratch copy of it, as a file or a folder. Changing that changes nothing.
    pub path: PathBuf,
    /// How it differs from the copy. With no copy yet, everything is new.
    pub changes: Changes,
    _scratch: TempDir,
}

/// A job whose updates can be shown to a gate. Its methods block.
pub(super) trait Gated: Job {
    /// What the copy holds now. One that cannot be read counts as empty, so that all is shown.
    fn old_side(&self, mapping: &Arc<dyn Mapping>, settings: &Settings) -> Side;

    fn new_side(&self, mapping: &dyn Mapping, verified: &VerifiedBy<Self>) -> Result<Side>;

    fn write(&self, path: &Path, mapping: &dyn Mapping, verified: &VerifiedBy<Self>) -> Result<()>;
}

impl Gate {
    /// An update goes ahead only if `decide` gives `true`. A renewal of the same documents is not asked about.
    pub fn new<F: Future<Output = bool> + Send + 'static>(
        decide: impl Fn(Candidate) -> F + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |candidate| decide(candidate).boxed()))
    }

    pub(super) async fn admits<J: Gated>(
        &self,
        job: J,
        mapping: Arc<dyn Mapping>,
        verified: VerifiedBy<J>,
        settings: Settings,
    ) -> Result<bool> {
        let prepare = move || {
            let old = job.old_side(&mapping, &settings);
            let changes =
                npamp_diff::compare(&*mapping, &old, &job.new_side(&*mapping, &verified)?);
            if changes.is_empty() {
                return Ok(None);
            }
            let scratch =
                tempfile::Builder::new().prefix("npamp-").tempdir().map_err(Error::System)?;
            let path = scratch
                .path()
                .join(job.copy().and_then(Path::file_name).unwrap_or(mapping.file_name().as_ref()));
            job.write(&path, &*mapping, &verified)?;
            Ok(Some(Candidate { path, changes: Changes::new(changes), _scratch: scratch }))
        };
        match task::blocking(prepare).await? {
            Some(candidate) => Ok((self.0)(candidate).await),
            None => Ok(true),
        }
    }
}

impl Gated for Wanted {
    fn old_side(&self, mapping: &Arc<dyn Mapping>, settings: &Settings) -> Side {
        let mut side = Side::default();
        let file = self.file.as_deref().filter(|file| file.is_file());
        if let Some(octets) = file.and_then(|file| read_file(file, settings.max_size).ok()) {
            side.add_root(self.role.clone(), &mapping.doc_id(&self.role), octets.into());
        }
        side
    }

    fn new_side(&self, mapping: &dyn Mapping, verified: &Verified) -> Result<Side> {
        let mut side = Side::default();
        side.add_root(self.role.clone(), &mapping.doc_id(&self.role), verified.octets().clone());
        Ok(side)
    }

    fn write(&self, path: &Path, _: &dyn Mapping, verified: &Verified) -> Result<()> {
        Ok(write_file(path, verified.octets())?)
    }
}

impl Gated for Mirror {
    fn old_side(&self, mapping: &Arc<dyn Mapping>, settings: &Settings) -> Side {
        changes::side_at(&self.dir, mapping, settings).unwrap_or_default()
    }

    fn new_side(&self, mapping: &dyn Mapping, all: &VerifiedBundle) -> Result<Side> {
        changes::stored_side(mapping, &all.vouched_bundle())
    }

    fn write(&self, path: &Path, mapping: &dyn Mapping, all: &VerifiedBundle) -> Result<()> {
        Ok(FileSet::of_bundle(mapping, &all.vouched_bundle())?.replace(path)?)
    }
}
