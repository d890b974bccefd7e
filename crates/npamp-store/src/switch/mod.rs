//! Applying a plan, so that a crash leaves the old documents or the new.
//!
//! Exchanging the folder for its successor is one step for every reader. Where that cannot be
//! done, a journal makes it one step for a [`Loader`](crate::Loader).

mod builder;
mod exchange;
mod journal;
mod predecessor;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::{fs, io};

use npamp_cc_doc::Mapping;

use self::exchange::{Exchange, Outcome};
use crate::names::is_absent;
use crate::plan::Plan;
use crate::{Error, Layout, layout};

/// A stored folder whose lock the caller holds.
#[derive(Clone, Copy)]
pub(crate) struct Switch<'a> {
    /// Its canonical path.
    dir: &'a Path,
    mapping: &'a dyn Mapping,
    exchange: Exchange,
}

impl<'a> Switch<'a> {
    pub(crate) fn new(dir: &'a Path, mapping: &'a dyn Mapping) -> Self {
        Self { dir, mapping, exchange: exchange::by_rename }
    }

    /// Finishes or discards whatever change a killed run was making.
    pub(crate) fn recover(&self) -> Result<(), Error> {
        exchange::recover(self)?;
        journal::recover(self.dir)
    }

    pub(crate) fn apply(&self, plan: &Plan) -> Result<(), Error> {
        check_room(self.dir, plan).map_err(Error::io("write", self.dir))?;
        if plan.is_unseen() {
            // This spares each waiting source a copy of the whole folder.
            return journal::apply(self.dir, plan);
        }
        match exchange::apply(self, plan)? {
            Outcome::Done => Ok(()),
            Outcome::Unavailable(cause) => {
                tracing::debug!(
                    "the folder cannot be exchanged ({cause}), so it is changed in place"
                );
                journal::apply(self.dir, plan)
            }
        }
    }
}

/// Refuses a plan that something else is in the way of, before any of it is done.
fn check_room(dir: &Path, plan: &Plan) -> io::Result<()> {
    if plan.layout != Some(Layout::Listed)
        && !plan.drop.contains(layout::SOURCES)
        && !plan.is_unseen()
    {
        require_folder(dir, layout::SOURCES)?;
    }
    for path in plan.drop.iter().filter(|path| !plan.drop.contains(layout::top_name(path))) {
        require_folders_above(dir, path)?;
    }
    for path in plan.write.keys() {
        if layout::folders_above(path).chain([&path[..]]).any(|start| plan.drop.contains(start)) {
            continue;
        }
        require_folders_above(dir, path)?;
        if is_folder(&dir.join(path)) {
            return Err(io::Error::other(format!("{path} is a folder, not a file")));
        }
    }
    Ok(())
}

/// Going through a link would change files outside the folder.
fn require_folders_above(dir: &Path, path: &str) -> io::Result<()> {
    layout::folders_above(path).try_for_each(|folder| require_folder(dir, folder))
}

fn require_folder(dir: &Path, folder: &str) -> io::Result<()> {
    match fs::symlink_metadata(dir.join(folder)) {
        Ok(found) if !found.is_dir() => {
            Err(io::Error::other(format!("{folder} is a file or a link, not a folder")))
        }
        _ => Ok(()),
    }
}

/// Whether `path` is a folder, and no link to one.
fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

/// Removes a file, or a folder with all that it holds, if it is there.
fn remove(path: &Path) -> io::Result<()> {
    // On a read-only file system, even removing nothing fails.
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(()) };
    let removed = if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    unless_absent(removed)
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if is_absent(&error) => Ok(()),
        outcome => outcome,
    }
}
