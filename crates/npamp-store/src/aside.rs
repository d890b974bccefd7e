//! Keeping files that npamp did not write, before it replaces the folder that holds them.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use npamp_cc_doc::{Bundle, Limits, Mapping, Role};
use npamp_crypto::Digest;
use npamp_trust::{Listing, Release, Signed};

use crate::names::{entries, parent};
use crate::plan::Plan;
use crate::read::read_if_present;
use crate::write::sync_folder;
use crate::{Error, layout, write_file};

/// Keeps what is at `paths` below `dir` in a new folder of `shelter/.npamp-aside`, and returns that.
///
/// A regular file is copied, so that `dir` stays whole until it is replaced. Anything else is moved.
pub fn set_aside(dir: &Path, paths: &[String], shelter: &Path) -> Result<PathBuf, Error> {
    let room = new_room(&shelter.join(ASIDE))?;
    for path in paths {
        let (from, to) = (dir.join(path), room.join(path));
        keep(&from, &to).map_err(Error::io("set aside", &from))?;
    }
    Ok(room)
}

/// The files that `plan` would remove from the stored folder `dir` or replace, and that npamp did not
/// write so. An edit shows only where a release or a listing has the file's digest.
pub(crate) fn strangers(
    dir: &Path,
    mapping: &dyn Mapping,
    plan: &Plan,
) -> Result<Vec<String>, Error> {
    let release = beside_main(dir, mapping, layout::release_name, Limits::default().set_size);
    let release = release.and_then(|json| Signed::<Release>::from_json(&json).ok());
    let release = release.as_ref().map(Signed::unverified);
    let named = LazyCell::new(|| named_sources(dir, mapping));
    let is_stranger = |path: &String| {
        let role = match layout::split(path) {
            (layout::SOURCES, _) => layout::owning_source(path).map(Role::Source),
            ("", name) if mapping.file_names().contains(&name) => Some(Role::Main),
            _ => return false,
        };
        let Some(role) = role.filter(|_| layout::has_our_extension(path)) else { return true };
        match (release, &role) {
            (Some(release), _) => release.sha256(&role).is_none_or(|sha256| {
                layout::is_document(path) && !has_digest(&dir.join(path), sha256)
            }),
            (None, Role::Source(id)) => plan.drop.contains(path) && !named.contains(id),
            (None, Role::Main) => false,
        }
    };
    let has_real_sources = !dir.join(layout::SOURCES).is_symlink();
    let changed = plan.drop.iter().chain(plan.write.keys());
    let present = changed.filter(|path| {
        has_real_sources && !path.starts_with(layout::TREE) && dir.join(path).is_file()
    });
    let mut found: Vec<_> = present.filter(|path| is_stranger(path)).cloned().collect();
    if plan.drop.contains(layout::TREE) {
        found.extend(strangers_in_tree(dir, mapping)?);
    }
    Ok(found)
}

fn strangers_in_tree(dir: &Path, mapping: &dyn Mapping) -> Result<Vec<String>, Error> {
    let listing = beside_main(dir, mapping, layout::listing_name, Listing::MAX_LEN as u64);
    let listing = listing.and_then(|json| Listing::from_json(&json).ok());
    let is_as_listed = |path: &str| {
        let listed =
            path.strip_prefix(&layout::tree_path("")).and_then(|path| listing.as_ref()?.file(path));
        listed.is_some_and(|listed| has_digest(&dir.join(path), &listed.sha256))
    };
    Ok(files_below(dir, layout::TREE)?.into_iter().filter(|path| !is_as_listed(path)).collect())
}

fn has_digest(file: &Path, sha256: &str) -> bool {
    let octets = read_if_present(file, u64::MAX).ok().flatten();
    octets.is_some_and(|octets| Digest::sha256(&octets).hex() == sha256)
}

/// Every path below `dir/top` but those of folders. It follows no link, and enters no `.git`.
pub(crate) fn files_below(dir: &Path, top: &str) -> Result<Vec<String>, Error> {
    let mut files = Vec::new();
    let is_folder = top.is_empty() || dir.join(top).symlink_metadata().is_ok_and(|it| it.is_dir());
    let mut folders = Vec::from_iter(is_folder.then(|| top.to_owned()));
    while let Some(folder) = folders.pop() {
        let full = dir.join(&folder);
        for entry in entries(&full).map_err(Error::io("list", &full))?.unwrap_or_default() {
            let path = layout::join(&folder, &entry.file_name().to_string_lossy());
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && entry.file_name() != ".git" {
                folders.push(path);
            } else {
                files.push(path);
            }
        }
    }
    Ok(files)
}

/// The ids that the folder's main document names.
fn named_sources(dir: &Path, mapping: &dyn Mapping) -> BTreeSet<String> {
    let main =
        beside_main(dir, mapping, str::to_owned, Limits::default().set_size).unwrap_or_default();
    let sources = mapping.sources(&main).unwrap_or_default();
    sources.into_iter().take(Bundle::MAX_SOURCES).map(|source| source.id).collect()
}

/// A file that cannot be read names nothing, so more is kept and nothing is lost.
fn beside_main(
    dir: &Path,
    mapping: &dyn Mapping,
    name_for: fn(&str) -> String,
    limit: u64,
) -> Option<Vec<u8>> {
    let read = |main| read_if_present(&dir.join(name_for(main)), limit).ok().flatten();
    mapping.file_names().into_iter().find_map(read)
}

fn new_room(aside: &Path) -> Result<PathBuf, Error> {
    // In a clone it may lead anywhere.
    if aside.is_symlink() {
        return Err(Error::io("use", aside)(io::Error::other("it is a link, not a folder")));
    }
    if !aside.exists() {
        fs::create_dir(aside).map_err(Error::io("create", aside))?;
        write_file(&aside.join(".gitignore"), b"*\n")?;
    }
    let mut number = 1_u64;
    loop {
        let room = aside.join(number.to_string());
        match fs::create_dir(&room) {
            Ok(()) => return Ok(room),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(Error::io("create", &room)(error)),
        }
    }
}

fn keep(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(parent(to))?;
    if from.symlink_metadata()?.is_file() {
        fs::copy(from, to)?;
        fs::File::open(to)?.sync_all()?;
    } else {
        fs::rename(from, to)?;
    }
    sync_folder(parent(to))
}

const ASIDE: &str = ".npamp-aside";
