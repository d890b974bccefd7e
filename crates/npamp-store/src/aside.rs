//! Keeping files that npamp did not write, before it replaces the folder that holds them.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use npamp_cc_doc::{Bundle, Limits, Mapping, Role};
use npamp_crypto::Digest;
use npamp_trust::{Release, Signed};

use crate::held::is_waiting_room;
use crate::names::{entries, is_folder, parent};
use crate::plan::{Content, Plan};
use crate::read::read_if_present;
use crate::stored_tree::StoredTree;
use crate::write::sync_folder;
use crate::{Error, Layout, layout, write_file};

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
    tree: &StoredTree,
    plan: &Plan,
) -> Result<Vec<String>, Error> {
    let release = beside_main(dir, mapping, layout::release_name, Limits::default().set_size);
    let release = release.and_then(|json| Signed::<Release>::from_json(&json).ok());
    let release = release.as_ref().map(Signed::unverified);
    let named = LazyCell::new(|| named_sources(dir, mapping));
    let is_stranger = |path: &String| {
        if let Some(sha256) = tree.sha256(path) {
            return !has_digest(&dir.join(path), sha256);
        }
        if tree.owns(path) {
            return !tree.has_proof(path);
        }
        let role = match layout::split(path) {
            (layout::SOURCES, _) => layout::owning_source(path).map(Role::Source),
            ("", name) if mapping.file_names().contains(&name) => Some(Role::Main),
            ("", name) if layout::is_stored(mapping, name) => return false,
            _ => None,
        };
        // Beside a listed tree, npamp has written no document under a usual name.
        let role = role.filter(|_| tree.layout == Layout::Usual);
        let Some(role) = role.filter(|role| *role == Role::Main || layout::has_our_extension(path))
        else {
            return true;
        };
        match (release, &role) {
            (Some(release), _) => release.sha256(&role).is_none_or(|sha256| {
                layout::is_document(path) && !has_digest(&dir.join(path), sha256)
            }),
            (None, Role::Source(id)) => plan.drop.contains(path) && !named.contains(id),
            (None, Role::Main) => false,
        }
    };
    // Nothing is written or removed through a link.
    let is_reached = |path: &&String| {
        !is_waiting_room(layout::top_name(path))
            && layout::folders_above(path).all(|above| !dir.join(above).is_symlink())
    };
    let mut changed = BTreeSet::new();
    for path in plan.drop.iter().chain(plan.write.keys()).filter(is_reached) {
        match dir.join(path).symlink_metadata() {
            Ok(found) if found.is_dir() && plan.drop.contains(path) => {
                changed.extend(files_below(dir, path)?)
            }
            Ok(found) if !found.is_dir() => drop(changed.insert(path.clone())),
            _ => {}
        }
    }
    let is_written_again = |path: &String| {
        let len = dir.join(path).metadata().map_or(0, |found| found.len());
        let is_same = |content: &Content| matches!(content, Content::Octets(new) if new.len() as u64 == len && has_digest(&dir.join(path), &Digest::sha256(new).hex()));
        layout::stored_source(path).is_some()
            && plan.layout == Some(Layout::Listed)
            && plan.write.values().any(is_same)
            || plan.write.get(path).is_some_and(is_same)
    };
    Ok(changed.into_iter().filter(|path| is_stranger(path) && !is_written_again(path)).collect())
}

fn has_digest(file: &Path, sha256: &str) -> bool {
    let octets = read_if_present(file, u64::MAX).ok().flatten();
    octets.is_some_and(|octets| Digest::sha256(&octets).hex() == sha256)
}

/// Every path below `dir/top` but those of folders. It follows no link, and enters no `.git`.
pub(crate) fn files_below(dir: &Path, top: &str) -> Result<Vec<String>, Error> {
    let mut files = Vec::new();
    let has_top = top.is_empty() || is_folder(&dir.join(top));
    let mut folders = Vec::from_iter(has_top.then(|| top.to_owned()));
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
