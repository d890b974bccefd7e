//! Fetching the files of a tree whose listing met the policy.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::stream::{self, StreamExt, TryStreamExt};
use npamp_cc_doc::{DocumentSet, Tree};
use npamp_trust::{ListedFile, Refusal};

use crate::{Held, Origin};

/// Why a fetch goes no further.
pub(crate) enum Stop<E> {
    /// The origin did not deliver.
    Failed(E),
    /// What it delivered is not what was signed.
    Refused(Refusal),
}

impl<E> Stop<E> {
    pub(crate) fn into_outcome<T>(self) -> Result<Result<T, Refusal>, E> {
        match self {
            Self::Failed(error) => Err(error),
            Self::Refused(refusal) => Ok(Err(refusal)),
        }
    }
}

/// Adds each of `files` that `tree` lacks, from the earlier copy if it is there.
///
/// It stops at the first that is not as listed, so that an origin cannot make a consumer take a
/// large wrong answer for each of thousands.
pub(crate) async fn add_files<O: Origin>(
    origin: &O,
    files: Vec<&ListedFile>,
    tree: &mut Tree,
    held: &Held,
) -> Result<(), Stop<O::Error>> {
    let mut wanted = BTreeMap::new();
    for file in files {
        if tree.get(&file.sha256).is_some() {
            continue;
        }
        match held.get(&file.sha256).await {
            Some(found) => tree.insert(found),
            None => drop(wanted.insert(file.sha256.clone(), file.clone())),
        }
    }
    let (small, large): (Vec<_>, Vec<_>) =
        wanted.into_values().partition(|file| file.size <= SMALL_FILE_LEN);
    let pull_all = |files, at_once| {
        stream::iter(files).map(|file| pull(origin, file)).buffer_unordered(at_once)
    };
    let at_once = origin.at_once();
    let mut pulls = std::pin::pin!(stream::select(
        pull_all(small, at_once.small_files),
        pull_all(large, at_once.large_files),
    ));
    while let Some(file) = pulls.try_next().await? {
        tree.insert(&file);
    }
    Ok(())
}

async fn pull<O: Origin>(origin: &O, file: ListedFile) -> Result<Arc<DocumentSet>, Stop<O::Error>> {
    let is_listed = |found: &Arc<DocumentSet>| {
        found.octets().len() as u64 == file.size && found.sha256().hex() == file.sha256
    };
    let found = origin.pull_file(&file).await.map_err(Stop::Failed)?;
    found.filter(is_listed).ok_or(Stop::Refused(Refusal::MissingFile(file.path)))
}

const SMALL_FILE_LEN: u64 = 1 << 20;
