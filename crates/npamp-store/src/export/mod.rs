//! Writing a folder for any web server, bucket or git repository.
//!
//! Objects come first and the index last, so a reader of the index finds a whole release at any time.

mod plan;
mod upload;

use std::path::Path;
use std::time::Duration;

use self::plan::Plan;
pub use self::upload::Upload;
use crate::error::shown;
use crate::index::OBJECTS;
pub use crate::index::{Index, IndexError, Indexed, Object};
use crate::lock::{Locked, lock_read_only};
use crate::marker::MARKER;
use crate::names::entries;
use crate::read::read_if_present;
use crate::writer::Writer;
use crate::{Error, Loaded, Loader, layout, write_file};

/// How to export.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Removes the objects of earlier exports, which a cached index may still name.
    pub prune: bool,
    /// Removes the proof files that only the last export had. In the publisher's own folder they are the originals.
    pub drops_old_proofs: bool,
    /// How long to wait for another export to the same folder.
    pub timeout: Duration,
}

/// What an export did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// How many objects the index reaches.
    pub objects: usize,
    /// How many of those were not there yet.
    pub new_objects: usize,
    /// How many objects of earlier exports were removed.
    pub pruned: usize,
    /// The ids of the restricted sources, which were left out.
    pub withheld: Vec<String>,
    /// The index that was replaced, if one could be read.
    pub replaced: Option<Index>,
}

impl Default for Options {
    fn default() -> Self {
        Self { prune: false, drops_old_proofs: true, timeout: crate::lock::DEFAULT_TIMEOUT }
    }
}

/// Writes what `loader` loaded into `out`. Any file there that is not the export's stays as it is.
pub fn write(
    loader: &Loader,
    loaded: &Loaded,
    out: &Path,
    options: Options,
) -> Result<Summary, Error> {
    let plan = Plan::new(loader, loaded)?;
    let index_path = out.join(Index::PATH);
    let json = plan.index.to_json();
    if let Err(cause) = Index::from_json(&json) {
        return Err(Error::Index { path: shown(index_path.display()), cause });
    }
    if out.join(MARKER).exists() {
        return Err(Error::StoredFolder { path: shown(out.display()) });
    }

    let file_count = plan.objects.len() + plan.documents.len() + plan.proofs.len();
    let mut writer = Writer::open(out, file_count)?;
    writer.folder(OBJECTS)?;
    let _lock = Locked::from(lock_read_only(&out.join(OBJECTS), options.timeout)?);
    let replaced = read_if_present(&index_path, Index::MAX_LEN as u64).ok().flatten();
    let replaced = replaced.and_then(|json| Index::from_json(&json).ok());

    let new_objects = writer.write_all(&plan.objects)?;
    writer.write_all(&plan.documents)?;
    writer.write_all(&plan.proofs)?;
    if options.drops_old_proofs
        && let Some(old) = &replaced
    {
        let dropped = old.proof_files.difference(&plan.index.proof_files);
        dropped.filter(|path| is_proof_path(path)).try_for_each(|path| writer.remove(path))?;
    }
    writer.sync()?;
    write_file(&index_path, &json)?;

    let pruned = if options.prune { prune(out, &plan, &mut writer)? } else { 0 };
    Ok(Summary {
        objects: plan.objects.len(),
        new_objects,
        pruned,
        withheld: plan.withheld,
        replaced,
    })
}

/// Whoever wrote the last index must not get any other file removed.
fn is_proof_path(path: &str) -> bool {
    let is_inside = path.split('/').all(|name| !name.is_empty() && !name.starts_with('.'));
    let suffixes = [
        ".sig",
        ".proof",
        layout::PUBLIC_KEY,
        layout::BINDING,
        layout::REVOCATION,
        layout::SIGSTORE,
        layout::RELEASE,
        layout::LISTING,
    ];
    is_inside && suffixes.iter().any(|suffix| layout::ends_with(path, suffix))
}

fn prune(out: &Path, plan: &Plan, writer: &mut Writer<'_>) -> Result<usize, Error> {
    let objects = out.join(OBJECTS);
    let mut pruned = 0;
    for entry in entries(&objects).map_err(Error::io("list", &objects))?.unwrap_or_default() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = layout::join(OBJECTS, &name);
        if npamp_trust::is_sha256_hex(&name) && !plan.objects.contains_key(&path) {
            writer.remove(&path)?;
            pruned += 1;
        }
    }
    Ok(pruned)
}
