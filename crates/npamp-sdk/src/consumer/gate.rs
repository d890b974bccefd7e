//! Asking the caller before a watch changes its copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tempfile::TempDir;

use super::copy::{ArrivalOf, Kept};
use crate::report::Changes;
use crate::{Error, Result, Settings, task};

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

impl Gate {
    /// An update goes ahead only if `decide` gives `true`. A renewal of the same documents is not asked about.
    pub fn new<F: Future<Output = bool> + Send + 'static>(
        decide: impl Fn(Candidate) -> F + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |candidate| decide(candidate).boxed()))
    }

    pub(super) async fn admits<K: Kept>(
        &self,
        copy: K,
        arrival: ArrivalOf<K>,
        settings: Settings,
    ) -> Result<bool> {
        let prepare = move || {
            let [old, new] = copy.sides(&arrival, &settings)?;
            let changes = npamp_diff::compare(&*arrival.format, &old, &new);
            if changes.is_empty() {
                return Ok(None);
            }
            let scratch =
                tempfile::Builder::new().prefix("npamp-").tempdir().map_err(Error::System)?;
            let name = copy.path().and_then(Path::file_name);
            let path = scratch.path().join(name.unwrap_or(arrival.format.file_name().as_ref()));
            K::write_to(&path, &arrival)?;
            Ok(Some(Candidate { path, changes: Changes::new(changes), _scratch: scratch }))
        };
        match task::blocking(prepare).await? {
            Some(candidate) => Ok((self.0)(candidate).await),
            None => Ok(true),
        }
    }
}
