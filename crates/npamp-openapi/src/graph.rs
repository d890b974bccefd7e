//! The files of a crawl, and where their references lead.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use npamp_value::{Id, Value};

use crate::context::Context;
use crate::file::File;
use crate::reference::{Usage, Written};

#[derive(Default)]
pub(crate) struct Graph {
    files: Vec<File>,
    places: HashMap<String, FileId>,
    references: HashMap<Site, Known>,
}

/// What is known of one reference.
#[derive(Default)]
struct Known {
    /// What it was followed as.
    contexts: Vec<Context>,
    /// The file from whose root its fragment starts.
    start: Option<FileId>,
    link: Option<Link>,
}

impl Graph {
    pub(crate) fn find(&self, place: &str) -> Option<FileId> {
        self.places.get(place).copied()
    }

    pub(crate) fn find_or_add(&mut self, place: &str) -> FileId {
        if let Some(file) = self.find(place) {
            return file;
        }
        let file = FileId(u32::try_from(self.files.len()).expect("memory ends before 2^32 files"));
        self.files.push(File::new(place));
        self.places.insert(place.into(), file);
        file
    }

    pub(crate) fn files(&self) -> &[File] {
        &self.files
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = FileId> {
        self.places.values().copied()
    }

    pub(crate) fn top(&self, file: FileId) -> Option<Value<'_>> {
        Some(self[file].document()?.root())
    }

    pub(crate) fn root(&self, file: FileId) -> Option<Node> {
        Some(Node { file, id: self.top(file)?.id() })
    }

    pub(crate) fn value(&self, node: Node) -> Value<'_> {
        self[node.file].document().expect("a node comes from a parsed file").value(node.id)
    }

    pub(crate) fn site(&self, map: Node, written: Written<'_>) -> Site {
        let resource = self[map.file].parsed().and_then(|parsed| parsed.scopes.resource(map.id));
        Site { file: map.file, resource, usage: written.usage, text: written.text.into() }
    }

    /// Notes that a reference is followed, and says whether that is new in this context.
    pub(crate) fn note(&mut self, site: Site, context: Context) -> bool {
        let contexts = &mut self.references.entry(site).or_default().contexts;
        let is_new = !contexts.contains(&context);
        if is_new {
            contexts.push(context);
        }
        is_new
    }

    /// A value wins over a text, whichever is found first.
    pub(crate) fn set_link(&mut self, site: &Site, link: Link) {
        let Some(known) = self.references.get_mut(site) else { return };
        if known.link.is_none() || matches!(link, Link::Value { .. }) {
            known.link = Some(link);
        }
    }

    pub(crate) fn set_start(&mut self, site: &Site, file: FileId) {
        if let Some(known) = self.references.get_mut(site) {
            known.start = Some(file);
        }
    }

    /// The file from whose root a reference's fragment starts.
    pub(crate) fn start_of(&self, map: Node, written: Written<'_>) -> Option<FileId> {
        self.references.get(&self.site(map, written))?.start
    }

    /// Where a reference in `map` leads.
    pub(crate) fn link(&self, map: Node, written: Written<'_>) -> Option<&Link> {
        self.references.get(&self.site(map, written))?.link.as_ref()
    }

    /// Where a map's `$ref` leads.
    pub(crate) fn link_of(&self, map: Node) -> Option<&Link> {
        let text = self.value(map).get("$ref")?.text()?;
        let is_data = !self[map.file].referring.contains(map.id);
        let usage = if is_data { Usage::Data } else { Usage::Part };
        self.link(map, Written { text, usage, context: Context::Unknown })
    }

    /// The value that a map's `$ref` leads to.
    pub(crate) fn target_of(&self, map: Node) -> Option<Node> {
        match self.link_of(map)? {
            Link::Value { node, .. } => Some(*node),
            Link::Leaf(_) => None,
        }
    }

    /// A value, and then each that the `$ref` before it leads to.
    pub(crate) fn chain(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |&map| self.target_of(map)).take(MAX_CHAIN)
    }

    /// The section that `path` leads to from a file's root, through any `$ref`.
    pub(crate) fn section(&self, file: FileId, path: &[&str]) -> Option<Node> {
        self.chain(self.descend(self.root(file)?, path)?).last()
    }

    /// The component with this name, in the section that `path` leads to from a file's root.
    pub(crate) fn named(&self, file: FileId, path: &[&str], name: &str) -> Option<Node> {
        self.descend(self.descend(self.root(file)?, path)?, &[name])
    }

    fn descend(&self, start: Node, path: &[&str]) -> Option<Node> {
        path.iter().try_fold(start, |map, key| {
            self.chain(map).find_map(|map| Some(map.at(self.value(map).get(key)?)))
        })
    }
}

impl Index<FileId> for Graph {
    type Output = File;

    fn index(&self, file: FileId) -> &File {
        &self.files[file.0 as usize]
    }
}

impl IndexMut<FileId> for Graph {
    fn index_mut(&mut self, file: FileId) -> &mut File {
        &mut self.files[file.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct FileId(u32);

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
}

/// A reference, with all that decides where it leads. Repeats of it share one.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Site {
    pub(crate) file: FileId,
    /// The map that declares its base URI.
    resource: Option<Id>,
    pub(crate) usage: Usage,
    pub(crate) text: Arc<str>,
}

pub(crate) enum Link {
    Value {
        node: Node,
        /// The fragment that names it from its file's root, as written, if it was found by one.
        pointer: Option<Arc<str>>,
    },
    /// A file that is taken as text.
    Leaf(FileId),
}

/// The most references in a row that a chain has.
const MAX_CHAIN: usize = 16;
