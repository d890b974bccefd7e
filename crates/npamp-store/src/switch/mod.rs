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

use std::io;
use std::path::Path;

use npamp_cc_doc::Mapping;

use self::exchange::{Exchange, Exchanging, Outcome};
use self::journal::{require_folder, require_folders_above};
use crate::names::is_folder;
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
        Self { dir, mapping, exchange: npamp_os::files::exchange }
    }

    fn exchanging(&self) -> Exchanging<'a> {
        Exchanging { dir: self.dir, mapping: self.mapping, exchange: self.exchange }
    }

    /// Finishes or discards whatever change a killed run was making.
    pub(crate) fn recover(&self) -> Result<(), Error> {
        exchange::recover(&self.exchanging())?;
        journal::recover(self.dir)
    }

    pub(crate) fn apply(&self, plan: &Plan) -> Result<(), Error> {
        check_room(self.dir, plan).map_err(Error::io("write", self.dir))?;
        if plan.is_unseen() {
            // This spares each waiting source a copy of the whole folder.
            return journal::apply(self.dir, plan);
        }
        match exchange::apply(&self.exchanging(), plan)? {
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
