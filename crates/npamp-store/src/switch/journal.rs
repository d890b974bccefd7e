//! Changing a folder in place: the change is written aside, committed by one rename, then carried out.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use npamp_model::path;
use npamp_os::files::rename;

use crate::Error;
use crate::commit::{self, COMMIT, Record};
use crate::marker::MARKER;
use crate::plan::Plan;
use crate::read::{entries, is_folder, parent, read_if_present};
use crate::write::{self, remove, sync_folder};
use crate::writer::{Writer, not_a_folder};

pub(super) fn apply(dir: &Path, plan: &Plan) -> Result<(), Error> {
    if let Err(cause) = commit(dir, plan) {
        // If this fails, the next run tries again.
        let _ = remove(&dir.join(DRAFT));
        return Err(Error::io("write", dir)(cause));
    }
    recover(dir)
}

/// Discards a change that was not committed, and carries out one that was.
pub(super) fn recover(dir: &Path) -> Result<(), Error> {
    let failed = Error::io("finish the change in", dir);
    remove(&dir.join(DRAFT)).map_err(&failed)?;
    let commit = dir.join(COMMIT);
    if !is_folder(&commit) {
        return Ok(());
    }
    let path = commit.join(commit::RECORD);
    if let Some(json) = read_if_present(&path, commit::MAX_RECORD_LEN)? {
        let record = Record::from_json(&json).map_err(|cause| cause.about(path.display()))?;
        drop_files(dir, &record).map_err(&failed)?;
        move_files(&commit.join(commit::FILES), dir).map_err(&failed)?;
    }
    remove(&commit).map_err(&failed)
}

pub(super) fn commit(dir: &Path, plan: &Plan) -> io::Result<()> {
    let draft = dir.join(DRAFT);
    let files = draft.join(commit::FILES);
    fs::create_dir(&draft)?;
    plan.carry_out(dir, Writer::beside(dir, &files, plan.write.len())?)?;
    write::replace(&draft.join(commit::RECORD), &Record { drop: plan.drop.clone() }.to_json())?;
    // First, so that no crash leaves documents in a folder without a marker.
    if plan.write.contains_key(MARKER) && !dir.join(MARKER).exists() {
        fs::rename(files.join(MARKER), dir.join(MARKER))?;
    }
    rename(&draft, &dir.join(COMMIT))?;
    sync_folder(dir)
}

/// Drops what the record lists and then empties it, since a new file may take a dropped one's place.
pub(super) fn drop_files(dir: &Path, record: &Record) -> io::Result<()> {
    if record.drop.is_empty() {
        return Ok(());
    }
    let mut changed = BTreeSet::new();
    for path in &record.drop {
        require_folders_above(dir, path)?;
        let path = dir.join(path);
        remove(&path)?;
        changed.insert(parent(&path).to_owned());
    }
    for folder in changed.iter().filter(|folder| folder.exists()) {
        sync_folder(folder)?;
    }
    let emptied = Record { drop: BTreeSet::new() };
    write::replace(&dir.join(COMMIT).join(commit::RECORD), &emptied.to_json())
}

/// Moves all that is under `from` to the same path under `to`. Folders go first, so sources do.
fn move_files(from: &Path, to: &Path) -> io::Result<()> {
    let mut entries = entries(from)?.unwrap_or_default();
    entries.sort_by_cached_key(|entry| !is_folder(&entry.path()));
    for entry in entries {
        let target = to.join(entry.file_name());
        if is_folder(&entry.path()) && is_folder(&target) {
            move_files(&entry.path(), &target)?;
        } else {
            rename(&entry.path(), &target)?;
        }
    }
    sync_folder(to)
}

/// Going through a link would change files outside the folder.
pub(super) fn require_folders_above(dir: &Path, path: &str) -> io::Result<()> {
    path::folders_above(path).try_for_each(|folder| require_folder(dir, folder))
}

pub(super) fn require_folder(dir: &Path, folder: &str) -> io::Result<()> {
    match fs::symlink_metadata(dir.join(folder)) {
        Ok(found) if !found.is_dir() => Err(not_a_folder(folder.as_ref())),
        _ => Ok(()),
    }
}

const DRAFT: &str = ".npamp-next";
