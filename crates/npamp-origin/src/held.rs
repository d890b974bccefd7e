use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use npamp_cc_doc::DocumentSet;
use tokio::sync::OnceCell;

/// Reads the files of an earlier copy. It may block, and need not vouch for them.
#[derive(Clone)]
pub struct EarlierCopy(Arc<dyn Fn() -> Vec<DocumentSet> + Send + Sync>);

/// The files that a consumer has already, by the digest that they have now.
///
/// The consumer decides what to skip, never the origin. They are read on the first question.
#[derive(Default)]
pub struct Held {
    copy: Option<EarlierCopy>,
    files: OnceCell<HashMap<String, DocumentSet>>,
}

impl EarlierCopy {
    /// The copy whose files `read` gives.
    pub fn new(read: impl Fn() -> Vec<DocumentSet> + Send + Sync + 'static) -> Self {
        Self(Arc::new(read))
    }
}

impl fmt::Debug for EarlierCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("EarlierCopy")
    }
}

impl Held {
    pub(crate) fn new(copy: Option<EarlierCopy>) -> Self {
        Self { copy, files: OnceCell::new() }
    }

    /// The file with this SHA-256, in hexadecimal.
    pub async fn get(&self, sha256: &str) -> Option<&DocumentSet> {
        let EarlierCopy(read) = self.copy.clone()?;
        let index = move || read().into_iter().map(|file| (file.sha256().hex(), file)).collect();
        let read = || async { tokio::task::spawn_blocking(index).await.unwrap_or_default() };
        self.files.get_or_init(read).await.get(sha256)
    }
}
