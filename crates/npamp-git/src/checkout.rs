//! One commit as a tree of files, read from objects as they are needed. Nothing is written out.
//!
//! A link is read as its target, so a reader of paths never sees one. Folders are read one at a
//! time, since a few small trees can name millions of paths.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use crate::Error;
use crate::store::{Objects, Store};

/// A commit of a [`Cache`](crate::Cache). Paths start at its top, and its methods block.
pub struct Checkout {
    store: Store,
    objects: Objects,
    id: String,
    root: Entry,
    /// By id.
    folders: HashMap<String, Rc<Folder>>,
    steps_left: usize,
}

/// What a path leads to.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    /// A file, with its mode.
    File {
        /// Whether it can be run.
        is_executable: bool,
    },
    /// A folder.
    Folder,
    /// A submodule, or a link that leads to nothing in the commit. Reading it says which.
    Unreadable,
}

type Folder = BTreeMap<String, Entry>;

#[derive(Clone)]
struct Entry {
    mode: Mode,
    id: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    File { is_executable: bool },
    Folder,
    Link,
    Submodule,
}

impl Checkout {
    /// The most names that are looked at in one commit.
    pub const MAX_STEPS: usize = 5_000_000;

    /// `None` if `store` has no such commit.
    pub(crate) fn of(store: Store, name: &str) -> Result<Option<Self>, Error> {
        let mut objects = store.objects()?;
        let Some(commit) = objects.header(&format!("{name}^{{commit}}"))? else { return Ok(None) };
        let Some(tree) = objects.header(&format!("{}^{{tree}}", commit.id))? else {
            return Ok(None);
        };
        let root = Entry { mode: Mode::Folder, id: tree.id };
        Ok(Some(Self {
            store,
            objects,
            id: commit.id,
            root,
            folders: HashMap::new(),
            steps_left: Self::MAX_STEPS,
        }))
    }

    /// The commit's whole id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What is at `path`, if anything.
    pub fn kind(&mut self, path: &str) -> Result<Option<Kind>, Error> {
        Ok(match self.find(path) {
            Ok(found) => found.map(|entry| match entry.mode {
                Mode::File { is_executable } => Kind::File { is_executable },
                _ => Kind::Folder,
            }),
            Err(Error::Link(_) | Error::Submodule(_)) => Some(Kind::Unreadable),
            Err(error) => return Err(error),
        })
    }

    /// The names in the folder `dir` in order, each with what it leads to. An absent folder has none.
    pub fn list(&mut self, dir: &str) -> Result<Vec<(String, Kind)>, Error> {
        let Some(entry) = self.find(dir)?.filter(|entry| entry.mode == Mode::Folder) else {
            return Ok(Vec::new());
        };
        let folder = self.folder(&entry.id, dir)?;
        let links = folder.values().filter(|entry| entry.mode == Mode::Link);
        self.fetch(links.map(|link| link.id.clone()).collect())?;
        let mut listed = Vec::new();
        for (name, entry) in folder.iter() {
            self.step()?;
            let kind = match entry.mode {
                Mode::File { is_executable } => Kind::File { is_executable },
                Mode::Folder => Kind::Folder,
                Mode::Link | Mode::Submodule => {
                    self.kind(&join(dir, name))?.unwrap_or(Kind::Unreadable)
                }
            };
            listed.push((name.clone(), kind));
        }
        Ok(listed)
    }

    /// Whether the file at `path` can be read without a fetch.
    pub fn has(&mut self, path: &str) -> Result<bool, Error> {
        let Some(entry) = self.find(path)? else { return Ok(false) };
        Ok(self.objects.header(&entry.id)?.is_some())
    }

    /// Gets those of the files at `paths` that are not here yet, in one fetch.
    pub fn prefetch<'a>(&mut self, paths: impl IntoIterator<Item = &'a str>) -> Result<(), Error> {
        let found = paths.into_iter().filter_map(|path| self.find(path).ok().flatten());
        let ids = found.map(|entry| entry.id).collect();
        self.fetch(ids)
    }

    /// The file at `path`, unless it has more than `limit` octets.
    pub fn read(&mut self, path: &str, limit: u64) -> Result<Vec<u8>, Error> {
        let file = self.find(path)?.filter(|entry| entry.mode != Mode::Folder);
        let octets =
            self.object(&file.ok_or_else(|| Error::NoSuchPath(path.into()))?.id, path, limit)?;
        if octets.len() <= MAX_LFS_POINTER_LEN && octets.starts_with(LFS_POINTER) {
            return Err(Error::LfsPointer(path.into()));
        }
        Ok(octets)
    }

    /// The file or folder that `path` leads to.
    fn find(&mut self, path: &str) -> Result<Option<Entry>, Error> {
        let mut way = vec![self.root.clone()];
        let mut passed = BTreeSet::from([self.root.id.clone()]);
        let mut walked = String::new();
        for name in path.split('/').filter(|name| !name.is_empty()) {
            walked = join(&walked, name);
            let mut links_left = MAX_LINKS;
            let is_there = self.enter(&mut way, name, &walked, &mut links_left)?;
            let is_link = links_left < MAX_LINKS;
            // A link to a folder above it would be a tree without end.
            let is_circle =
                is_there && way.last().is_some_and(|last| !passed.insert(last.id.clone()));
            if is_link && (!is_there || is_circle) {
                return Err(Error::Link(walked));
            }
            if !is_there {
                return Ok(None);
            }
        }
        Ok(way.pop())
    }

    /// Goes on from the last of `way` by `name`, and says whether that is there. Errors name `shown`.
    fn enter(
        &mut self,
        way: &mut Vec<Entry>,
        name: &str,
        shown: &str,
        links_left: &mut usize,
    ) -> Result<bool, Error> {
        self.step()?;
        let Some(Entry { mode: Mode::Folder, id }) = way.last().cloned() else { return Ok(false) };
        let entry = match name {
            "" | "." => return Ok(true),
            ".." => return Ok(way.pop().is_some() && !way.is_empty()),
            _ => self.folder(&id, shown)?.get(name).cloned(),
        };
        match entry {
            None => Ok(false),
            Some(Entry { mode: Mode::Submodule, .. }) => Err(Error::Submodule(shown.into())),
            Some(Entry { mode: Mode::Link, id }) => {
                *links_left = links_left.checked_sub(1).ok_or_else(|| Error::Link(shown.into()))?;
                let target =
                    String::from_utf8(self.object(&id, shown, MAX_LINK_LEN)?).unwrap_or_default();
                let mut is_there = !target.is_empty() && !target.starts_with('/');
                for name in target.split('/') {
                    is_there = is_there && self.enter(way, name, shown, links_left)?;
                }
                Ok(is_there)
            }
            Some(entry) => {
                way.push(entry);
                Ok(true)
            }
        }
    }

    fn folder(&mut self, id: &str, shown: &str) -> Result<Rc<Folder>, Error> {
        if let Some(known) = self.folders.get(id) {
            return Ok(known.clone());
        }
        let octets = self.object(id, shown, MAX_FOLDER_LEN)?;
        let folder = Rc::new(parse_tree(&octets).ok_or_else(|| Error::Names(shown.into()))?);
        self.steps_left = self.steps_left.saturating_sub(folder.len());
        self.folders.insert(id.into(), folder.clone());
        Ok(folder)
    }

    fn object(&mut self, id: &str, shown: &str, limit: u64) -> Result<Vec<u8>, Error> {
        let mut header = self.objects.header(id)?;
        if header.is_none() {
            self.fetch(BTreeSet::from([id.into()]))?;
            header = self.objects.header(id)?;
        }
        if header.ok_or_else(|| Error::Missing(shown.into()))?.size > limit {
            return Err(Error::FileTooLarge { path: shown.into(), limit });
        }
        self.objects.read(id)
    }

    fn fetch(&mut self, ids: BTreeSet<String>) -> Result<(), Error> {
        let mut missing = Vec::new();
        for id in ids {
            if self.objects.header(&id)?.is_none() {
                missing.push(id);
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        match self.store.fetch(&[], &missing) {
            Err(Error::NotOffered) => Err(Error::CommitGone(self.id.clone())),
            outcome => outcome,
        }
    }

    fn step(&mut self) -> Result<(), Error> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(Error::TooManyNames)?;
        Ok(())
    }
}

/// A tree object is `MODE NAME\0ID` for each entry. `None` if a name is repeated, or could lead anywhere else.
fn parse_tree(mut octets: &[u8]) -> Option<Folder> {
    let mut folder = Folder::new();
    while !octets.is_empty() {
        let (head, rest) = octets.split_at(octets.iter().position(|octet| *octet == 0)?);
        let (id, rest) = rest[1..].split_first_chunk::<RAW_ID_LEN>()?;
        octets = rest;
        // Such a name must not keep anyone from the files beside it, and no listing takes it.
        let head =
            str::from_utf8(head).map_or_else(|_| head.escape_ascii().to_string(), Into::into);
        let (mode, name) = head.split_once(' ')?;
        let mode = u32::from_str_radix(mode, 8).ok()?;
        let mode = match mode >> 12 {
            0o04 => Mode::Folder,
            0o10 => Mode::File { is_executable: mode & 0o100 != 0 },
            0o12 => Mode::Link,
            _ => Mode::Submodule,
        };
        let entry = Entry { mode, id: id.iter().map(|octet| format!("{octet:02x}")).collect() };
        if matches!(name, "" | "." | "..")
            || name.contains('/')
            || folder.insert(name.into(), entry).is_some()
        {
            return None;
        }
    }
    Some(folder)
}

fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.into() } else { format!("{dir}/{name}") }
}

const RAW_ID_LEN: usize = 20;
const MAX_LINKS: usize = 16;
const MAX_LINK_LEN: u64 = 4096;
const MAX_FOLDER_LEN: u64 = 32 << 20;
/// By the specification of Git LFS.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
const MAX_LFS_POINTER_LEN: usize = 1024;
