//! Applying a plan, so that a crash leaves the old documents or the new.
//!
//! Exchanging the folder for its successor is one step for every reader. Where that cannot be
//! done, a journal makes it one step for a [`Loader`](crate::Loader).

mod exchange;
mod journal;
mod predecessor;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use bytes::Bytes;
use npamp_model::path;
use npamp_os::files::{Readers, rename};

use self::exchange::Outcome;
pub(crate) use self::exchange::{Switch, staging_of};
use self::journal::{require_folder, require_folders_above};
use crate::contents::Contents;
use crate::plan::Plan;
use crate::read::{is_folder, parent};
use crate::write::{create_folders, remove, sync_folder};
use crate::writer::Writer;
use crate::{Error, Layout};

impl Switch<'_> {
    /// Finishes or discards whatever change a killed run was making.
    pub(crate) fn recover(&self) -> Result<(), Error> {
        exchange::recover(self)?;
        journal::recover(self.dir)
    }

    pub(crate) fn apply(&self, plan: &Plan) -> Result<(), Error> {
        check_room(self.dir, plan).map_err(Error::io("write", self.dir))?;
        // This spares each waiting source a copy of the whole folder.
        if plan.is_unseen() {
            return journal::apply(self.dir, plan);
        }
        let Outcome::Unavailable(cause) = exchange::apply(self, plan)? else { return Ok(()) };
        tracing::debug!("the folder cannot be exchanged ({cause}), so it is changed in place");
        journal::apply(self.dir, plan)
    }
}

/// Makes `dir` hold `files` and no other. Where folders cannot be exchanged, a crash may leave a mix.
pub(crate) fn replace(
    dir: &Path,
    files: &BTreeMap<String, Bytes>,
    executables: &BTreeSet<String>,
) -> io::Result<()> {
    let next = staging_of(dir);
    let build_and_switch = || {
        create_folders(parent(dir), Readers::Anyone)?;
        let mut writer = Writer::beside(dir, &next, files.len())?.with_modes(Some(executables));
        files.iter().try_for_each(|(path, octets)| writer.write(path, &octets[..]))?;
        writer.finish()?;
        if npamp_os::files::exchange(&next, dir).is_err() {
            if is_folder(dir) {
                return replace_in_place(dir, files, executables);
            }
            remove(dir)?;
            rename(&next, dir)?;
        }
        sync_folder(parent(dir))
    };
    remove(&next)?;
    // What is left there is the old folder, or half of a new one.
    build_and_switch().and(remove(&next))
}

/// Only the files that differ are touched, since on Windows a reader of any other would forbid that.
fn replace_in_place(
    dir: &Path,
    files: &BTreeMap<String, Bytes>,
    executables: &BTreeSet<String>,
) -> io::Result<()> {
    let mut plan = Plan::replace(&Contents::default(), files, Layout::default());
    plan.executables = Some(executables.clone());
    // The folder itself goes and comes back.
    plan.drop.insert(String::new());
    plan.spare(dir).map_err(io::Error::other)?;
    plan.drop.iter().try_for_each(|path| remove(&dir.join(path)))?;
    plan.carry_out(dir, Writer::in_place(dir, plan.write.len())?)
}

/// Refuses a plan that something else is in the way of, before any of it is done.
fn check_room(dir: &Path, plan: &Plan) -> io::Result<()> {
    if plan.layout != Some(Layout::Listed)
        && !plan.drop.contains(path::SOURCES)
        && !plan.is_unseen()
    {
        require_folder(dir, path::SOURCES)?;
    }
    for path in plan.drop.iter().filter(|path| !plan.drop.contains(path::top_name(path))) {
        require_folders_above(dir, path)?;
    }
    for path in plan.write.keys() {
        if path::folders_above(path).chain([&path[..]]).any(|start| plan.drop.contains(start)) {
            continue;
        }
        require_folders_above(dir, path)?;
        if is_folder(&dir.join(path)) {
            return Err(io::Error::other(format!("{path} is a folder, not a file")));
        }
    }
    Ok(())
}
