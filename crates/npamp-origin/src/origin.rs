//! The seam: an origin gives a snapshot's head, its sources, and files by digest.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use npamp_cc_doc::{DocumentSet, Known, Mapping, Rest, RestWanted, Role, Tree};
use npamp_model::ListedFile;
use npamp_trust::Refusal;

use npamp_trust::Verified;
use tokio::sync::OnceCell;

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
    fn pull_head(&self, _held: &Held) -> impl Future<Output = Result<Head, Self::Error>> + Send {
        async { Ok(Head { main: self.pull(Role::Main).await?, tree: None }) }
    }

    /// As [`pull`](Self::pull), but a source that is not offered to this consumer is `None`.
    fn pull_source(
        &self,
        id: &str,
        held: &Held,
    ) -> impl Future<Output = Result<Option<Arc<DocumentSet>>, Self::Error>> + Send;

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
pub struct Head {
    /// The main document.
    pub main: Arc<DocumentSet>,
    /// The listing of its tree, with no files yet.
    pub tree: Option<Tree>,
}

/// Reads the files of an earlier copy. It may block, and need not vouch for them.
#[derive(Clone)]
pub struct EarlierCopy(pub Arc<dyn Fn() -> Vec<DocumentSet> + Send + Sync>);

impl fmt::Debug for EarlierCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("EarlierCopy")
    }
}

/// What a consumer has already, which an origin need not fetch.
///
/// The consumer decides what to skip, never the origin. Files are read on the first question.
#[derive(Clone, Default)]
pub struct Held {
    copy: Option<EarlierCopy>,
    /// By the digest that they have now.
    files: Arc<OnceCell<HashMap<String, DocumentSet>>>,
    main: Option<Verified>,
    /// What came with the first head.
    rest: Arc<OnceLock<Rest>>,
}

impl Held {
    pub(crate) fn new(copy: Option<EarlierCopy>) -> Self {
        Self { copy, ..Self::default() }
    }

    pub(crate) fn with_main(&self, main: Verified) -> Self {
        Self { main: Some(main), ..self.clone() }
    }

    /// For a later head, which is only compared with the first, or may have other sources.
    pub(crate) fn without_rest(&self) -> Self {
        Self { rest: Arc::new(Rest::default().into()), ..self.clone() }
    }

    /// The file with this SHA-256, in hexadecimal.
    pub async fn get(&self, sha256: &str) -> Option<&DocumentSet> {
        self.files().await?.get(sha256)
    }

    /// What to ask for with the head, in up to `room` octets, if this is the first.
    pub async fn rest_wanted(&self, room: u64) -> Option<RestWanted> {
        if self.rest().is_some() {
            return None;
        }
        let digests = self.files().await.into_iter().flat_map(HashMap::keys);
        Some(RestWanted::new(room, digests.map(String::as_str)))
    }

    /// Keeps what came with the first head.
    pub fn keep(&self, rest: Rest) {
        self.rest.get_or_init(|| rest);
    }

    /// What [`keep`](Self::keep) was given.
    pub fn rest(&self) -> Option<&Rest> {
        self.rest.get()
    }

    async fn files(&self) -> Option<&HashMap<String, DocumentSet>> {
        let EarlierCopy(read) = self.copy.clone()?;
        let index = move || read().into_iter().map(|file| (file.sha256().hex(), file)).collect();
        let read = || async { tokio::task::spawn_blocking(index).await.unwrap_or_default() };
        Some(self.files.get_or_init(read).await)
    }

    /// What there is of the source `id`, once the main document has met the policy.
    pub async fn of_source(&self, id: &str) -> Option<Known<'_>> {
        let main = self.main.as_ref()?;
        // Only a release that met the policy can say that a held file is still the source.
        let document = match main.release().and_then(|it| it.sha256(&Role::Source(id.into()))) {
            Some(sha256) => self.get(sha256).await,
            None => None,
        };
        Some(Known::new(main.set(), document))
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
