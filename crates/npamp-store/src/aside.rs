//! Keeping files that npamp did not write, before it replaces the folder that holds them.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use npamp_cc_doc::{Bundle, Role};
use npamp_crypto::Digest;
use npamp_model::{Format, path};
use npamp_trust::{Release, Signed};

use crate::contents::{Contents, beside_main, is_waiting_room};
use crate::plan::{Content, Plan};
use crate::read::{files_below, is_not_git, parent, read_if_present};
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
    format: &dyn Format,
    held: &Contents,
    plan: &Plan,
) -> Result<Vec<String>, Error> {
    let release =
        held.current.release.as_ref().and_then(|it| Signed::<Release>::from_json(it).ok());
    let named = LazyCell::new(|| named_sources(dir, format));
    let is_ours = |path: &String| {
        if let Some(sha256) = held.tree.sha256(path) {
            return has_digest(&dir.join(path), sha256);
        }
        if held.tree.owns(path) {
            return held.tree.has_proof(path);
        }
        let Some(role) = usual_role(format, path) else {
            return !path.contains('/') && layout::is_stored(format, path);
        };
        match (&release, &role) {
            // Beside a listed tree, npamp has written no document under a usual name.
            _ if held.tree.layout == Layout::Listed => false,
            (Some(release), _) => release.unverified().sha256(&role).is_some_and(|sha256| {
                !layout::is_document(path) || has_digest(&dir.join(path), sha256)
            }),
            (None, Role::Source(id)) => !plan.drop.contains(path) || named.contains(id),
            (None, Role::Main) => true,
        }
    };
    let mut lost = changed_files(dir, plan)?;
    lost.retain(|path| !is_ours(path) && !is_written_again(dir, path, plan));
    Ok(lost.into_iter().collect())
}

/// The files that are there, and that `plan` drops or writes.
fn changed_files(dir: &Path, plan: &Plan) -> Result<BTreeSet<String>, Error> {
    let mut changed = BTreeSet::new();
    for path in plan.drop.iter().chain(plan.write.keys()) {
        // Nothing is written or removed through a link.
        let is_behind_link = path::folders_above(path).any(|above| dir.join(above).is_symlink());
        if is_behind_link || is_waiting_room(path::top_name(path)) {
            continue;
        }
        let Ok(found) = dir.join(path).symlink_metadata() else { continue };
        if !found.is_dir() {
            changed.insert(path.clone());
        } else if plan.drop.contains(path) {
            changed.extend(files_below(dir, path, is_not_git)?.into_keys());
        }
    }
    Ok(changed)
}

/// The document that a folder without a tree would have at `path`, or a proof of there.
fn usual_role(format: &dyn Format, path: &str) -> Option<Role> {
    if format.file_names().contains(&path) {
        return Some(Role::Main);
    }
    layout::owning_source(path).filter(|_| layout::has_our_extension(path)).map(Role::Source)
}

/// Whether `plan` writes the same octets: at `path`, or anywhere for a source that moves into a tree.
fn is_written_again(dir: &Path, path: &str, plan: &Plan) -> bool {
    let Ok(Some(old)) = read_if_present(&dir.join(path), MAX_COMPARED_LEN) else { return false };
    let is_same = |content: &Content| matches!(content, Content::Octets(new) if *new == old);
    let is_moved = layout::stored_source(path).is_some() && plan.layout == Some(Layout::Listed);
    plan.write.get(path).is_some_and(is_same) || is_moved && plan.write.values().any(is_same)
}

fn has_digest(file: &Path, sha256: &str) -> bool {
    let octets = read_if_present(file, u64::MAX).ok().flatten();
    octets.is_some_and(|octets| Digest::sha256(&octets).hex() == sha256)
}

/// The ids that the folder's main document names. If it cannot be read, more is kept and nothing lost.
fn named_sources(dir: &Path, format: &dyn Format) -> BTreeSet<String> {
    let main = beside_main(dir, format, str::to_owned, MAX_COMPARED_LEN).ok().flatten();
    let sources = format.sources(&main.unwrap_or_default()).unwrap_or_default();
    sources.into_iter().take(Bundle::MAX_SOURCES).map(|source| source.id).collect()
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
        npamp_os::files::sync(to)?;
    } else {
        fs::rename(from, to)?;
    }
    sync_folder(parent(to))
}

const MAX_COMPARED_LEN: u64 = 128 << 20;
const ASIDE: &str = ".npamp-aside";
