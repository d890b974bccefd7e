use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{DocumentSet, Known, Mapping, Role, Tree};
use npamp_trust::{ListedFile, Refusal};

use crate::Held;

/// A place that has a main document and its sources. It is trusted for nothing.
pub trait Origin: Send + Sync {
    /// Why it gave nothing, or what it gave was refused.
    type Error: From<Refusal> + From<npamp_cc_doc::Error> + Send;

    /// The documents' format.
    fn mapping(&self) -> &Arc<dyn Mapping>;

    /// The set in `role`. Its proofs are **not** verified.
    fn pull(
        &self,
        role: Role,
    ) -> impl Future<Output = Result<Arc<DocumentSet>, Self::Error>> + Send;

    /// The main document, with the listing of its tree if the origin has one.
    fn pull_root(&self, _held: &Held) -> impl Future<Output = Result<Root, Self::Error>> + Send {
        async { Ok(Root { main: self.pull(Role::Main).await?, tree: None }) }
    }

    /// As [`pull`](Self::pull), but a source that is not offered to this consumer is `None`.
    fn pull_source(
        &self,
        id: &str,
        held: &Held,
    ) -> impl Future<Output = Result<Option<Arc<DocumentSet>>, Self::Error>> + Send;

    /// As [`pull_source`](Self::pull_source), for an origin that can spare what is `known`.
    fn pull_rest_of_source(
        &self,
        id: &str,
        _known: Known<'_>,
        held: &Held,
    ) -> impl Future<Output = Result<Option<Arc<DocumentSet>>, Self::Error>> + Send {
        self.pull_source(id, held)
    }

    /// How many pulls it can have in progress within its own bounds on memory.
    fn at_once(&self) -> AtOnce {
        AtOnce::default()
    }

    /// What is offered as a file of the tree, if anything. The caller checks its digest.
    fn pull_file(
        &self,
        _file: &ListedFile,
    ) -> impl Future<Output = Result<Option<Arc<DocumentSet>>, Self::Error>> + Send {
        async { Ok(None) }
    }

    /// The error for a refusal. An origin may add what it knows of the cause.
    fn refused(&self, refusal: Refusal) -> Self::Error {
        refusal.into()
    }
}

/// How many pulls of each kind go side by side.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct AtOnce {
    /// Sources, whose sizes no release gives.
    pub sources: usize,
    /// Files of up to 1 MiB.
    pub small_files: usize,
    /// Larger files.
    pub large_files: usize,
}

impl Default for AtOnce {
    /// Two sets of the largest size fit the limit on what is being assembled.
    fn default() -> Self {
        Self { sources: 2, small_files: 128, large_files: 2 }
    }
}

/// What a fetch of everything starts from.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Root {
    /// The main document.
    pub main: Arc<DocumentSet>,
    /// The listing of its tree, with no files yet.
    pub tree: Option<Tree>,
}

/// An [`Origin`] that can tell when it may have changed.
pub trait Feed: Send + 'static {
    /// What there is to fetch from.
    type Origin: Origin;

    /// Waits for a reason to fetch: the first call, a change since the last, or the end of `retry`.
    ///
    /// There is a `retry` after each failure. A feed that has to connect again waits for all of it.
    fn next(
        &mut self,
        retry: Option<Duration>,
    ) -> impl Future<Output = Result<Self::Origin, <Self::Origin as Origin>::Error>> + Send;
}
