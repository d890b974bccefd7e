//! Writing a folder for any web server, bucket or git repository.
//!
//! Objects come first and the index last, so a reader of the index finds a whole release at any time.

mod claim;
mod plan;
mod site;
mod upload;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

pub use self::claim::{Claim, with_revocations};
use self::plan::Plan;
use self::site::Site;
pub use self::upload::Upload;
use crate::error::shown;
use crate::index::OBJECTS;
pub use crate::index::{Index, IndexError, Indexed, Object};
use crate::lock::{Locked, lock_read_only};
use crate::marker::MARKER;
use crate::names::entries;
use crate::writer::Writer;
use crate::{Error, Loaded, Loader, layout, write_file};

/// How to export.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Removes the objects of earlier exports, which a cached index may still name.
    pub prune: bool,
    /// Says that the folder to write is the publisher's own, whose files are originals and all stay.
    pub is_in_place: bool,
    /// Replaces a later release, another export, and files that no export wrote.
    pub force: bool,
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
}

impl Default for Options {
    fn default() -> Self {
        Self {
            prune: false,
            is_in_place: false,
            force: false,
            timeout: crate::lock::DEFAULT_TIMEOUT,
        }
    }
}

/// Writes what `loader` loaded into `out`, with the revocations that `out` has.
///
/// Any file there that is not an export's stays as it is. A refusal comes before the first write.
pub fn write(
    loader: &Loader,
    loaded: &Loaded,
    out: &Path,
    options: Options,
) -> Result<Summary, Error> {
    if out.join(MARKER).exists() {
        return Err(Error::StoredFolder { path: shown(out.display()) });
    }
    let restricted = loader.mapping.restricted_sources().iter();
    let restricted =
        restricted.filter_map(|id| Some(loaded.bundle.sources.get(*id)?.octets().clone()));
    site::check_nothing_private(out, &restricted.collect::<Vec<_>>())?;
    // The lock is on a folder of the export's, which a refusal must not leave behind.
    if !out.join(OBJECTS).is_dir() {
        decide(loader, loaded, out, options)?;
    }
    Writer::open(out, 0)?.folder(OBJECTS)?;
    let _lock = Locked::from(lock_read_only(&out.join(OBJECTS), options.timeout)?);
    let Change { plan, json, withdrawn } = decide(loader, loaded, out, options)?;

    let file_count = plan.objects.len() + plan.documents.len() + plan.proofs.len();
    let mut writer = Writer::open(out, file_count)?;
    let new_objects = writer.write_all(&plan.objects)?;
    writer.write_all(&plan.documents)?;
    writer.write_all(&plan.proofs)?;
    withdrawn.iter().try_for_each(|path| writer.remove(path))?;
    writer.sync()?;
    write_file(&out.join(Index::PATH), &json)?;

    let pruned = if options.prune { prune(out, &plan, &mut writer)? } else { 0 };
    Ok(Summary { objects: plan.objects.len(), new_objects, pruned, withheld: plan.withheld })
}

/// What an export does to its folder.
struct Change {
    plan: Plan,
    /// The index.
    json: Vec<u8>,
    withdrawn: BTreeSet<String>,
}

fn decide(loader: &Loader, loaded: &Loaded, out: &Path, options: Options) -> Result<Change, Error> {
    let site = Site::read(out, options.force)?;
    let bundle = with_revocations(&loaded.bundle, &site.statements()?, &shown(out.display()))?;
    let mut plan = Plan::new(loader, loaded, bundle)?;
    plan.index.in_place = options.is_in_place;
    let json = plan.index.to_json();
    if let Err(cause) = Index::from_json(&json) {
        return Err(Error::Index { path: shown(out.join(Index::PATH).display()), cause });
    }
    if !options.force {
        site.check_succession(&plan)?;
        site.check_replaces_only_ours(&plan)?;
    }
    let withdrawn = if options.is_in_place { BTreeSet::new() } else { site.withdrawn(&plan) };
    Ok(Change { plan, json, withdrawn })
}

/// Whoever wrote the last index must not get any other file removed.
fn is_proof_path(path: &str) -> bool {
    let is_inside = path.split('/').all(|name| !name.is_empty() && !name.starts_with('.'));
    is_inside && layout::is_written_beside(path)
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
