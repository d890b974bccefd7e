use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{DocumentSet, Mapping, Role};
use npamp_trust::Refusal;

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

    /// As [`pull`](Self::pull), but a source that is not offered to this consumer is `None`.
    fn pull_source(
        &self,
        id: &str,
    ) -> impl Future<Output = Result<Option<Arc<DocumentSet>>, Self::Error>> + Send;

    /// The error for a refusal. An origin may add what it knows of the cause.
    fn refused(&self, refusal: Refusal) -> Self::Error {
        refusal.into()
    }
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
