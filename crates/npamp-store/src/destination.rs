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
/// A crash leaves the old folder or the new one. Other files are kept, unless in `sources/`.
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
    pub fn replace(&self, bundle: &Bundle) -> Result<(), Error> {
        self.replace_all(&layout::bundle_files(self.mapping, bundle)?)
    }

    /// Replaces one document and its proofs, and drops the sources that its release does not list.
    ///
    /// A source that would change the folder's release, or its lack of one, waits in a hidden
    /// subfolder until its main document comes. So a push that sends that last leaves no release mixed.
    pub fn store(&self, role: &Role, set: &DocumentSet) -> Result<(), Error> {
        let mut files = layout::set_files(self.mapping, role, set)?;
        let release = Release::carried_by(set).map_err(|error| Error::invalid(role, error))?;
        let name = layout::release_name(self.mapping.file_name());
        let shares_release = |dir: &Path| {
            dir.is_dir()
                && fs::read(dir.join(&name)).ok().as_deref()
                    == files.get(&name).map(|ours| &ours[..])
        };
        self.prepare()?;
        let (is_current, is_waiting) =
            (shares_release(self.dir), shares_release(&self.dir.join(WAITING)));

        if *role == Role::Main && is_waiting {
            let mut waiting = Folder::new(self.dir.join(WAITING));
            for dir in ["", layout::SOURCES] {
                for path in waiting.list(dir)?.iter().map(|name| layout::join(dir, name)) {
                    let octets = waiting.read(&path, u64::MAX)?;
                    files.entry(path).or_insert(octets);
                }
            }
            return self.replace_all(&files);
        }
        if *role != Role::Main && !is_current {
            let files =
                files.into_iter().map(|(path, octets)| (layout::join(WAITING, &path), octets));
            return self.switch(&files.collect(), |path| path == WAITING && !is_waiting);
        }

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

    /// Creates the folder, and checks that it may be replaced.
    ///
    /// It refuses one with documents that were not stored this way, such as a publisher's.
    pub fn prepare(&self) -> Result<(), Error> {
        fs::create_dir_all(self.dir).map_err(Error::io("create", self.dir))?;
        let dir = self.dir.canonicalize().map_err(Error::io("read", self.dir))?;
        let (ours, holds) = (self.marker(), |name| dir.join(name).exists());
        let marker = holds(MARKER).then(|| Folder::new(&dir).read(MARKER, 256)).transpose()?;
        let reason = match marker.as_deref().map(<[u8]>::trim_ascii) {
            _ if std::env::current_dir().is_ok_and(|here| here.starts_with(&dir)) => {
                "it would be replaced under the working directory; run this from outside it"
                    .to_owned()
            }
            Some(found) if found == ours.trim().as_bytes() => return Ok(()),
            Some([b'1', b' ', ..]) => {
                "it holds documents of another mapping; choose another folder".into()
            }
            Some(_) => "its layout needs a newer npamp".into(),
            None if holds(self.mapping.file_name()) || holds(layout::SOURCES) => format!(
                "it holds documents that npamp did not store; choose another folder, or to have them replaced, write {:?} in its file {MARKER}",
                ours.trim()
            ),
            None => return Ok(()),
        };
        Err(Error::invalid(self.dir.display(), reason))
    }

    fn replace_all(&self, files: &BTreeMap<String, Bytes>) -> Result<(), Error> {
        self.switch(files, |path| path == WAITING || layout::is_stored(self.mapping, path))
    }

    /// The layout's version, and the mapping.
    fn marker(&self) -> String {
        format!("1 {}\n", self.mapping.name())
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
            let marker = self.marker();
            write_tree(
                &staging,
                files
                    .iter()
                    .map(|(path, octets)| (&path[..], &octets[..]))
                    .chain([(MARKER, marker.as_bytes())]),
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
            if path != WAITING || kept(&path) {
                link_tree(&entry.path(), &target, &path, kept)?;
            }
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
    let dirs =
        [root.join(WAITING), root.to_owned()].map(|dir| [dir.join(layout::SOURCES), dir]).concat();
    dirs.iter().filter(|dir| dir.exists()).try_for_each(|dir| File::open(dir)?.sync_all())
}

/// Marks a folder as stored by npamp.
const MARKER: &str = ".npamp";
const WAITING: &str = ".npamp-waiting";
