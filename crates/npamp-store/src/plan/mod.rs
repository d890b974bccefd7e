//! Deciding how a stored folder changes.

mod push;
mod spare;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::Bundle;
use npamp_model::{Format, path};

pub(crate) use self::push::Push;
use crate::contents::{Contents, StoredTree, is_waiting_room, room_name};
use crate::marker::MARKER;
use crate::read::open_found;
use crate::writer::Writer;
use crate::{Cause, Error, Layout, layout};

/// One change to a folder. Every file that it does not name is kept.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// The files to write, by path.
    pub(crate) write: BTreeMap<String, Content>,
    /// The files to drop, and the folders to drop with all that they hold.
    pub(crate) drop: BTreeSet<String>,
    /// If it replaces the main document, the layout that the folder gets.
    pub(crate) layout: Option<Layout>,
    /// If what it writes has modes, the paths of the files that can be run.
    pub(crate) executables: Option<BTreeSet<String>>,
}

#[derive(Debug)]
pub(crate) enum Content {
    Octets(Bytes),
    /// Those of the folder's file at this path.
    CopyOf(String),
}

impl Plan {
    /// Makes the folder hold `files` and no other document.
    pub(crate) fn replace(
        held: &Contents,
        files: &BTreeMap<String, Bytes>,
        layout: Layout,
    ) -> Self {
        let mut plan = Self { layout: Some(layout), ..Self::default() };
        plan.drop.extend(held.current.files.keys().cloned());
        plan.drop.extend(held.rooms.keys().copied().map(room_name));
        plan.write_all("", files);
        plan
    }

    /// Has a plan that replaces the main document of `dir` drop its `tree`, and make room for its own.
    pub(crate) fn displace(
        &mut self,
        tree: &StoredTree,
        dir: &Path,
        format: &dyn Format,
    ) -> Result<(), Error> {
        let mut replaced = tree.owned.clone();
        if self.layout == Some(Layout::Listed) {
            let wanted: BTreeSet<_> = self.write.keys().map(|path| path::top_name(path)).collect();
            for name in wanted.into_iter().filter(|name| dir.join(name).symlink_metadata().is_ok())
            {
                if name == path::SOURCES || tree.may_own(name) {
                    replaced.insert(name.to_owned());
                } else if !layout::is_stored(format, name) {
                    return Err(Cause::InTheWay.about(dir.join(name).display()));
                }
            }
        }
        // A file that is written anew never goes missing meanwhile.
        replaced.retain(|name| !self.write.contains_key(name) || dir.join(name).is_dir());
        self.drop.extend(replaced);
        Ok(())
    }

    /// Gives `writer` the files, of which some may be copies of those in `dir`.
    pub(crate) fn carry_out(&self, dir: &Path, writer: Writer<'_>) -> io::Result<()> {
        let mut writer = writer.with_modes(self.executables.as_ref());
        for (path, content) in &self.write {
            match content {
                Content::Octets(octets) => writer.write(path, &octets[..])?,
                Content::CopyOf(from) => {
                    writer.write(path, open_found(&dir.join(from)).map_err(io::Error::other)?)?
                }
            }
        }
        writer.finish()
    }

    pub(crate) fn write(&mut self, path: String, content: Content) {
        self.drop.remove(&path);
        self.write.insert(path, content);
    }

    /// Whether the file or folder at `path` stays, given that the folder above it does.
    pub(crate) fn keeps(&self, path: &str) -> bool {
        !self.write.contains_key(path) && !self.drop.contains(path)
    }

    /// Whether it changes nothing that a reader of the folder uses.
    pub(crate) fn is_unseen(&self) -> bool {
        self.write.keys().chain(&self.drop).all(|path| {
            let top = path::top_name(path);
            top == MARKER || is_waiting_room(top)
        })
    }

    fn write_all(&mut self, dir: &str, files: &BTreeMap<String, Bytes>) {
        for (path, octets) in files {
            self.write(path::join(dir, path), Content::Octets(octets.clone()));
        }
    }
}

/// Refuses more sources than a loader takes.
pub(crate) fn check_source_count(count: usize) -> Result<(), Error> {
    if count > Bundle::MAX_SOURCES {
        return Err(Error::TooManySources { limit: Bundle::MAX_SOURCES });
    }
    Ok(())
}
