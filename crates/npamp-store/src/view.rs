//! The files that one load sees.
//!
//! Paths start in the folder that is loaded. One that starts with `..` lies above it, and may be read
//! only within the view's *reach*: a folder above that the user named, or where a release's tree starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use npamp_model::path::normalise;
use npamp_model::{Format, path};
use npamp_os::files::{real_path, with_slashes};

use crate::commit::{self, COMMIT, Record};
use crate::error::Cause;
use crate::files::Wanted;
use crate::layout::Layout;
use crate::marker::{self, MARKER, Marker};
use crate::{Error, Files, NameFilter, layout, sign_of};

/// A view of files, whose folders are each listed once.
pub(crate) struct View<'a> {
    files: &'a mut dyn Files,
    listings: BTreeMap<String, Listing>,
    /// The documents that the caller chose. They and their proofs may be anywhere.
    named: Vec<&'a str>,
    is_stored: bool,
    /// Canonical.
    reach: Option<PathBuf>,
    /// A change that is under way or was cut short, through which the folder is read.
    commit: Option<Record>,
    /// The listed files that it has yet to move in.
    pending: BTreeSet<String>,
    proof_files: BTreeMap<String, Bytes>,
}

struct Listing {
    names: Vec<String>,
    /// All that was looked for among them.
    wanted: NameFilter,
}

impl<'a> View<'a> {
    pub(crate) fn new(files: &'a mut dyn Files, named: Vec<&'a str>) -> Self {
        Self {
            reach: files.is_commit().then(|| "/".into()),
            files,
            listings: BTreeMap::new(),
            named,
            is_stored: false,
            commit: None,
            pending: BTreeSet::new(),
            proof_files: BTreeMap::new(),
        }
    }

    /// The folder's marker, if it has one.
    pub(crate) fn read_marker(&mut self) -> Result<Option<Marker>, Error> {
        if self.find(MARKER)?.is_none() {
            return Ok(None);
        }
        self.read_commit()?;
        let name = self.find(MARKER)?.unwrap_or(MARKER.into());
        let text = self.read_anywhere(&name, marker::MAX_LEN)?;
        Marker::parse(&text).map(Some).map_err(|cause| cause.about(self.show(MARKER)))
    }

    /// Says that npamp stored what is loaded. A stranger then wrote the documents, and the operator's
    /// own files may lie beside them.
    pub(crate) fn take_as_stored(&mut self) {
        self.is_stored = true;
    }

    /// Lets it read any file in `dir`, which must hold the folder.
    pub(crate) fn reach_to(&mut self, dir: &Path) -> Result<(), Error> {
        let reach = real_path(dir).map_err(Error::io("read", dir))?;
        if self.files.real_path("").is_some_and(|folder| !folder.starts_with(&reach)) {
            return Err(Cause::NotAbove.about(dir.display()));
        }
        self.reach = Some(reach);
        Ok(())
    }

    /// Lets it read any file in the folder that is `height` above this one.
    pub(crate) fn reach_up(&mut self, height: usize) {
        if !self.reaches(height) {
            self.reach = self.files.real_path(&"../".repeat(height));
        }
    }

    pub(crate) fn reaches(&self, height: usize) -> bool {
        let is_inside = |reach| {
            self.files.real_path(&"../".repeat(height)).is_some_and(|dir| dir.starts_with(reach))
        };
        height == 0 || self.reach.as_ref().is_some_and(is_inside)
    }

    /// The folder's own path as seen from `height` above it, if it is a local one that lies so deep.
    pub(crate) fn path_from_above(&self, height: usize) -> Option<String> {
        if height == 0 {
            return Some(String::new());
        }
        let folder = self.files.real_path("")?;
        let inner = folder.strip_prefix(folder.ancestors().nth(height)?).ok()?;
        inner.to_str().map(|_| with_slashes(inner))
    }

    /// How far above the folder the top of its git repository is, if it is in one.
    pub(crate) fn height_of_repository(&self) -> Option<usize> {
        self.files.real_path("")?.ancestors().position(|dir| dir.join(".git").exists())
    }

    /// The folder that is `height` above this one, as its user would write it.
    pub(crate) fn show_above(&self, height: usize) -> String {
        let mut dir = PathBuf::from(self.show(""));
        for _ in 0..height {
            if dir.file_name().is_some() && !dir.is_symlink() {
                dir.pop();
            } else {
                dir = dir.strip_prefix(".").unwrap_or(&dir).join("..");
            }
        }
        if dir.as_os_str().is_empty() { ".".into() } else { dir.display().to_string() }
    }

    /// The names of the folders in `dir`, sorted.
    pub(crate) fn folders(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        self.files.folders(dir)
    }

    fn read_commit(&mut self) -> Result<(), Error> {
        if !self.files.list(COMMIT)?.iter().any(|name| name == commit::RECORD) {
            return Ok(());
        }
        let path = path::join(COMMIT, commit::RECORD);
        let json = self.files.read(&path, commit::MAX_RECORD_LEN)?;
        let record = Record::from_json(&json).map_err(|cause| cause.about(self.show(&path)))?;
        self.commit = Some(record);
        // The top was listed without it.
        self.listings.clear();
        Ok(())
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.is_stored
    }

    /// Whether ignore files count. In a stored folder a stranger wrote them, and a commit has only what was added.
    pub(crate) fn is_work_tree(&self) -> bool {
        !self.is_stored && !self.files.is_commit()
    }

    pub(crate) fn shows(&mut self, format: &dyn Format) -> Result<bool, Error> {
        Ok(sign_of(format, self.files)?.is_some())
    }

    pub(crate) fn is_executable(&self, path: &str) -> bool {
        self.files.is_executable(&self.place_of(path))
    }

    /// The names of the wanted files in `dir`, sorted.
    pub(crate) fn select(&mut self, dir: &str, wanted: Wanted) -> Result<Vec<String>, Error> {
        let listing = self.listing(dir)?;
        let found = listing.names.iter().filter(|name| wanted.matches(name)).cloned().collect();
        listing.wanted.add(wanted);
        Ok(found)
    }

    /// Whether there is a file at exactly `path`. It is quick in a large folder too.
    pub(crate) fn has(&mut self, path: &str) -> Result<bool, Error> {
        let (dir, name) = path::split(path);
        let listing = self.listing(dir)?;
        listing.wanted.add(Wanted::Named(name.to_owned()));
        Ok(listing.names.binary_search_by(|found| found.as_str().cmp(name)).is_ok())
    }

    /// The proofs and keys that have been read, by path.
    pub(crate) fn take_proof_files(&mut self) -> BTreeMap<String, Bytes> {
        std::mem::take(&mut self.proof_files)
    }

    fn listing(&mut self, dir: &str) -> Result<&mut Listing, Error> {
        let names = if self.listings.contains_key(dir) { Vec::new() } else { self.list(dir)? };
        Ok(self
            .listings
            .entry(dir.to_owned())
            .or_insert(Listing { names, wanted: NameFilter::default() }))
    }

    /// The file at `path`, or else one whose name differs only in letter case.
    pub(crate) fn find(&mut self, path: &str) -> Result<Option<String>, Error> {
        let (dir, name) = path::split(path);
        let found = self.select(dir, Wanted::Named(name.to_owned()))?;
        if found.iter().any(|found| found == name) {
            return Ok(Some(path::join(dir, name)));
        }
        if self.is_stored {
            // npamp would have given it the exact name.
            return Ok(None);
        }
        Ok(found.first().map(|other| path::join(dir, other)))
    }

    /// Reads a file. Unless the caller named it, a link must not make it one from elsewhere.
    pub(crate) fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        if self.named.contains(&path) {
            return self.files.read_named(&self.place_of(path), limit);
        }
        let octets = self.read_anywhere(path, limit)?;
        let is_proof_of_named = self.named.iter().any(|named| layout::belongs_to(named, path));
        match self.resolve(path) {
            _ if is_proof_of_named => Ok(octets),
            None => Err(Cause::LinkLeaves.about(self.show(path))),
            Some(target) if target != self.place_of(path) && is_hidden(&target) => {
                Err(Cause::LinkHides.about(self.show(path)))
            }
            Some(_) => Ok(octets),
        }
    }

    /// Where `path` leads once links are followed, unless that is outside.
    pub(crate) fn resolve(&self, path: &str) -> Option<String> {
        self.files.resolve(&self.place_of(path)).or_else(|| {
            let reach = self.reach.as_ref()?;
            Some(with_slashes(self.files.real_path(path)?.strip_prefix(reach).ok()?))
        })
    }

    pub(crate) fn has_folder(&self, dir: &str) -> bool {
        self.files.has_folder(dir) && !self.commit.as_ref().is_some_and(|record| record.drops(dir))
    }

    /// Reads a file, wherever a link leads.
    pub(crate) fn read_anywhere(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        let octets = self.files.read(&self.place_of(path), limit)?;
        if !layout::is_document(path) || layout::is_statement(path) {
            self.proof_files.insert(path.to_owned(), octets.clone());
        }
        Ok(octets)
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        self.resolve(path).is_some()
    }

    /// Whether the relative `path` is also the one that the caller named as `other`, perhaps in full.
    pub(crate) fn is_same_file(&self, path: &str, other: &str) -> bool {
        if !self.named.contains(&other) {
            return false;
        }
        let full = |path| std::path::absolute(self.show(path)).ok();
        full(path) == full(other)
    }

    pub(crate) fn show(&self, path: &str) -> String {
        self.files.show(path)
    }

    /// Ends the load, and fails if what it saw has changed.
    pub(crate) fn check_unchanged(self) -> Result<(), Error> {
        for (dir, listing) in self.listings {
            self.files.narrow(&dir, listing.wanted);
        }
        self.files.check_unchanged()
    }

    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        let mut names = self.files.list(dir)?;
        let Some(record) = &self.commit else { return Ok(names) };
        names.retain(|name| !record.drops(&path::join(dir, name)));
        for name in self.files.list(&commit::pending(dir))? {
            self.pending.insert(path::join(dir, &name));
            names.push(name);
        }
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// Where the listed file `path` is now.
    fn place_of(&self, path: &str) -> String {
        if self.pending.contains(path) { commit::pending(path) } else { path.to_owned() }
    }
}

/// `target` without the folder, whose name starts with `..`, that every link of a Kubernetes volume leads into.
pub(crate) fn outside_volume(target: &str) -> &str {
    target.split_once('/').filter(|(top, _)| top.starts_with("..")).map_or(target, |(_, rest)| rest)
}

fn is_hidden(target: &str) -> bool {
    outside_volume(target).split('/').any(|name| name.starts_with('.') && name != ".well-known")
}

#[derive(Clone, Debug)]
pub(crate) enum Top {
    Here,
    /// In `npamp/tree/` of an older stored folder.
    SecondCopy,
    /// Above the folder, which has this path in the tree.
    Above(String),
}

impl Top {
    /// The path from the folder to the tree's file at `path`.
    pub(crate) fn locate(&self, path: &str) -> String {
        let inner = match self {
            Self::Here => return path.to_owned(),
            Self::SecondCopy => return path::join(layout::TREE, path),
            Self::Above(inner) => inner,
        };
        let mut down: Vec<_> = inner.split('/').collect();
        let mut rest = path;
        while let Some((name, below)) = rest.split_once('/')
            && down.first() == Some(&name)
        {
            down.remove(0);
            rest = below;
        }
        "../".repeat(down.len()) + rest
    }

    /// The reverse of [`locate`](Self::locate).
    pub(crate) fn path_in_tree(&self, path: &str) -> Option<String> {
        match self {
            Self::Here => Some(path.to_owned()),
            Self::SecondCopy => path.strip_prefix(Layout::Usual.tree_prefix()).map(Into::into),
            Self::Above(inner) => Some(normalise(&format!("{inner}/"), path)),
        }
    }
}

/// How far above the folder `path` goes.
pub(crate) fn height_of(path: &str) -> usize {
    normalise("", path).split('/').take_while(|name| *name == "..").count()
}

/// A normal `path` without going up further than it has to.
pub(crate) fn shorten(view: &View<'_>, path: &str) -> String {
    match view.path_from_above(height_of(path)) {
        Some(inner) if !inner.is_empty() => {
            Top::Above(inner).locate(path.trim_start_matches("../"))
        }
        _ => path.to_owned(),
    }
}
