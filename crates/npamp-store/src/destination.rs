//! Changing a folder in one step: its successor is built beside it, and the two are exchanged.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role};
use npamp_trust::Release;
use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::write::{lock, parent};
use crate::{Error, Files, Folder, layout};

/// A folder that receives documents, in the layout that a [`Loader`](crate::Loader) reads.
///
/// A crash leaves the old folder or the new one. Files that are no part of the layout are kept.
/// The parent folder must be writable, and the folder cannot be a mount point.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    dir: &'a Path,
    mapping: &'a dyn Mapping,
}

impl<'a> Destination<'a> {
    /// The folder `dir`, which is created on the first write.
    pub fn new(dir: &'a Path, mapping: &'a dyn Mapping) -> Self {
        Self { dir, mapping }
    }

    /// Makes the folder hold `bundle` and no other document.
    ///
    /// It refuses a folder with documents that were not stored this way, such as a publisher's.
    pub fn replace(&self, bundle: &Bundle) -> Result<(), Error> {
        let holds = |name| self.dir.join(name).exists();
        if !holds(MARKER) && (holds(self.mapping.file_name()) || holds(layout::SOURCES)) {
            let reason = "it holds documents that npamp did not store; choose another folder";
            return Err(Error::invalid(self.dir.display(), reason));
        }
        let files = layout::bundle_files(self.mapping, bundle)?;
        self.switch(&files, |path| layout::is_stored(self.mapping, path))
    }

    /// Replaces one document and its proofs, and drops the sources that its release does not list.
    pub fn store(&self, role: &Role, set: &DocumentSet) -> Result<(), Error> {
        let files = layout::set_files(self.mapping, role, set)?;
        let release = Release::carried_by(set).map_err(|error| Error::invalid(role, error))?;
        let replaced = |id: &str| {
            let unlisted = |release: &Release| release.source_ids().all(|listed| listed != id);
            matches!(role, Role::Source(own) if own == id)
                || release.as_ref().is_some_and(|signed| unlisted(signed.unverified()))
        };
        self.switch(&files, |path| match layout::split(path) {
            ("", name) => *role == Role::Main && layout::belongs_to(self.mapping.file_name(), name),
            (layout::SOURCES, name) => {
                let mut starts = name.match_indices('.').map(|(at, _)| &name[..at]);
                let owner = starts.rfind(|start| layout::proof_file(start, name).is_some());
                layout::source_id(owner.unwrap_or(name)).is_some_and(|id| replaced(&id))
            }
            _ => false,
        })
    }

    /// Creates the folder, and checks that its layout is known.
    pub fn prepare(&self) -> Result<(), Error> {
        fs::create_dir_all(self.dir).map_err(Error::io("create", self.dir))?;
        let mut folder = Folder::new(self.dir);
        match self.dir.join(MARKER).exists().then(|| folder.read(MARKER, 64)).transpose()? {
            Some(version) if version.trim_ascii() != VERSION.trim_ascii() => {
                Err(Error::invalid(self.dir.display(), "its layout needs a newer npamp"))
            }
            _ => Ok(()),
        }
    }

    fn switch(
        &self,
        files: &BTreeMap<String, Bytes>,
        obsolete: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        self.prepare()?;
        let dir = self.dir.canonicalize().map_err(Error::io("read", self.dir))?;
        let name = dir.file_name().unwrap_or_default().display();
        let staging = dir.with_file_name(format!(".{name}.npamp-staging"));
        let outer = lock(parent(&dir))?;
        let build = || {
            // A killed run may have left one.
            if staging.exists() {
                fs::remove_dir_all(&staging)?;
            }
            let kept = |path: &str| path != MARKER && !files.contains_key(path) && !obsolete(path);
            link_tree(&dir, &staging, "", &kept)?;
            let marker = (MARKER, VERSION);
            write_tree(
                &staging,
                files.iter().map(|(path, octets)| (&path[..], &octets[..])).chain([marker]),
            )
        };
        let switched = build().map_err(Error::io("write", &staging)).and_then(|()| {
            let exchanged = renameat_with(CWD, &staging, CWD, &dir, RenameFlags::EXCHANGE);
            let durable = exchanged.map_err(io::Error::from).and_then(|()| outer.sync_all());
            durable.map_err(Error::io("switch the folder", self.dir))
        });
        // Whichever folder is left there is no longer wanted, and the next run tries again.
        let _ = fs::remove_dir_all(&staging);
        switched
    }
}

/// Gives the `kept` files under `from` a second name under `to`.
fn link_tree(from: &Path, to: &Path, prefix: &str, kept: &impl Fn(&str) -> bool) -> io::Result<()> {
    fs::create_dir(to)?;
    fs::set_permissions(to, fs::metadata(from)?.permissions())?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (path, target) = (
            layout::join(prefix, &entry.file_name().to_string_lossy()),
            to.join(entry.file_name()),
        );
        if entry.file_type()?.is_dir() {
            link_tree(&entry.path(), &target, &path, kept)?;
        } else if path == layout::SOURCES {
            // Writing through a link would change files outside the staged folder.
            return Err(io::Error::other("sources is a file or a link, not a folder"));
        } else if kept(&path) {
            fs::hard_link(entry.path(), target)?;
        }
    }
    Ok(())
}

fn write_tree<'a>(root: &Path, files: impl Iterator<Item = (&'a str, &'a [u8])>) -> io::Result<()> {
    for (path, octets) in files {
        let path = root.join(path);
        fs::create_dir_all(parent(&path))?;
        let mut file = File::create_new(path)?;
        file.write_all(octets)?;
        file.sync_all()?;
    }
    let dirs = [root.join(layout::SOURCES), root.to_owned()];
    dirs.iter().filter(|dir| dir.exists()).try_for_each(|dir| File::open(dir)?.sync_all())
}

/// Marks a folder as stored by npamp, with the layout's version.
const MARKER: &str = ".npamp";
const VERSION: &[u8] = b"1\n";
