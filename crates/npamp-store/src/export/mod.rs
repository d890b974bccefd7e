//! Writing a folder for any web server, bucket or git repository.
//!
//! Objects come first and the index last, so a reader of the index finds a whole release at any time.

mod claim;
mod plan;
mod site;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use npamp_model::path;

pub use self::claim::{Claim, with_revocations};
use self::plan::Plan;
pub use self::plan::Upload;
use self::site::Site;
use crate::error::shown;
use crate::index::OBJECTS;
pub use crate::index::{Index, IndexError, Indexed, Object};
use crate::lock::Locked;
use crate::marker::MARKER;
use crate::read::{entries, read_found};
use crate::writer::Writer;
use crate::{Error, Loaded, Loader, write_file};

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
    let failed = Error::io("write", out);
    let mut writer = Writer::in_place(out, 0).map_err(&failed)?;
    writer.folder(OBJECTS.as_ref()).map_err(&failed)?;
    let _lock = Locked::folder(&out.join(OBJECTS), options.timeout)?;
    let Change { plan, json, withdrawn } = decide(loader, loaded, out, options)?;

    let file_count = plan.objects.len() + plan.documents.len() + plan.proofs.len();
    withdraw(out, &withdrawn).map_err(&failed)?;
    let mut writer = Writer::in_place(out, file_count).map_err(&failed)?;
    let new_objects = write_changed(&mut writer, out, &plan.objects)?;
    write_changed(&mut writer, out, &plan.documents)?;
    write_changed(&mut writer, out, &plan.proofs)?;
    writer.finish().map_err(&failed)?;
    write_file(&out.join(Index::PATH), &json)?;

    let pruned = if options.prune { prune(out, &plan).map_err(&failed)? } else { 0 };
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
    let withdrawn = if options.is_in_place { BTreeSet::new() } else { site.withdrawn(&plan) };
    if !options.force {
        site.check_succession(&plan)?;
        site.check_replaces_only_ours(&plan, &withdrawn)?;
    }
    Ok(Change { plan, json, withdrawn })
}

/// Removes plain copies, and the folders that this empties: a new copy may have the name of either.
fn withdraw(out: &Path, copies: &BTreeSet<String>) -> io::Result<()> {
    let mut writer = Writer::in_place(out, copies.len())?;
    copies.iter().try_for_each(|path| writer.remove(path))?;
    writer.finish()?;
    let folders: BTreeSet<_> = copies.iter().flat_map(|path| path::folders_above(path)).collect();
    folders.iter().rev().for_each(|folder| drop(fs::remove_dir(out.join(folder))));
    Ok(())
}

/// Leaves alone each file that is right already, and returns how many were not.
fn write_changed(
    writer: &mut Writer<'_>,
    out: &Path,
    files: &BTreeMap<String, Bytes>,
) -> Result<usize, Error> {
    let mut written = 0;
    for (path, octets) in files {
        let file = out.join(path);
        if !read_found(&file, octets.len() as u64).is_ok_and(|found| found == *octets) {
            writer.write(path, &octets[..]).map_err(Error::io("write", &file))?;
            written += 1;
        }
    }
    Ok(written)
}

fn prune(out: &Path, plan: &Plan) -> io::Result<usize> {
    let mut pruned = 0;
    for entry in entries(&out.join(OBJECTS))?.unwrap_or_default() {
        let path = path::join(OBJECTS, &entry.file_name().to_string_lossy());
        if Object::is_path(&path) && !plan.objects.contains_key(&path) {
            fs::remove_file(entry.path())?;
            pruned += 1;
        }
    }
    Ok(pruned)
}
