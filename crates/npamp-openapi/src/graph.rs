//! The files of a crawl, and where their references lead.

use std::collections::{HashMap, HashSet};
use std::ops::{Index, IndexMut};

use npamp_value::{Id, Value};

use crate::file::File;

#[derive(Default)]
pub(crate) struct Graph {
    files: Vec<File>,
    places: HashMap<String, FileId>,
    /// Every member that is a reference.
    pub(crate) sites: HashSet<Site>,
    /// Where those lead that lead somewhere.
    pub(crate) links: HashMap<Site, Link>,
}

impl Graph {
    pub(crate) fn find(&self, place: &str) -> Option<FileId> {
        self.places.get(place).copied()
    }

    pub(crate) fn find_or_add(&mut self, place: &str) -> FileId {
        if let Some(file) = self.find(place) {
            return file;
        }
        let file = FileId(self.files.len());
        self.files.push(File::new(place));
        self.places.insert(place.into(), file);
        file
    }

    pub(crate) fn files(&self) -> &[File] {
        &self.files
    }

    pub(crate) fn root(&self, file: FileId) -> Option<Node> {
        Some(Node { file, id: self[file].document()?.root().id() })
    }

    pub(crate) fn value(&self, node: Node) -> Value<'_> {
        self[node.file].document().expect("a node comes from a parsed file").value(node.id)
    }

    /// Where a map's `$ref` leads.
    pub(crate) fn link_of(&self, map: Node) -> Option<&Link> {
        self.links.get(&map.site(self.value(map).get("$ref")?))
    }
}

impl Index<FileId> for Graph {
    type Output = File;

    fn index(&self, file: FileId) -> &File {
        &self.files[file.0]
    }
}

impl IndexMut<FileId> for Graph {
    fn index_mut(&mut self, file: FileId) -> &mut File {
        &mut self.files[file.0]
    }
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct FileId(usize);

/// A value in some file.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Node {
    pub(crate) file: FileId,
    pub(crate) id: Id,
}

impl Node {
    /// Another value of the same file.
    pub(crate) fn at(self, value: Value<'_>) -> Self {
        Self { file: self.file, id: value.id() }
    }

    /// The member of this map that has the value `text`.
    pub(crate) fn site(self, text: Value<'_>) -> Site {
        Site { map: self, text: text.id() }
    }
}

/// Where a reference is written.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Site {
    pub(crate) map: Node,
    pub(crate) text: Id,
}

pub(crate) enum Link {
    Value {
        node: Node,
        /// The fragment that names it from its file's root, as written, if it was found by one.
        pointer: Option<String>,
    },
    /// A file that is taken as text.
    Leaf(FileId),
}
