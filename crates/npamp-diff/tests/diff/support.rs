use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use npamp_model::Format;

pub(crate) use npamp_cc_doc::Mapping;
pub(crate) use npamp_diff::Class::*;
pub(crate) use npamp_diff::{
    Change, Class, Colour, Report, Role, Side, compare, to_markdown, to_text,
};
pub(crate) use npamp_map_agents_json::AgentsJson;
pub(crate) use npamp_map_mcp_tools::McpTools;
pub(crate) use npamp_map_openapi::OpenApi;

/// A mapping with no classes.
pub(crate) struct Plain;

impl Mapping for Plain {
    fn name(&self) -> &'static str {
        "plain"
    }

    fn file_name(&self) -> &'static str {
        "plain"
    }
}

impl Format for Plain {}

#[derive(Clone)]
pub(crate) struct Tree {
    roots: Vec<(Role, String)>,
    pub(crate) files: BTreeMap<String, Vec<u8>>,
}

impl Tree {
    /// The main document is the file `main`.
    pub(crate) fn new(main: impl AsRef<[u8]>) -> Self {
        Self { roots: vec![(Role::Main, "main".into())], files: BTreeMap::new() }.with("main", main)
    }

    pub(crate) fn read(folder: &str, main: &str) -> Self {
        let mut tree = Self { roots: vec![(Role::Main, main.into())], files: BTreeMap::new() };
        tree.read_folder(&npamp_testkit::data(folder), "");
        tree
    }

    fn read_folder(&mut self, folder: &Path, prefix: &str) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let path = format!("{prefix}{}", entry.file_name().display());
            if entry.path().is_dir() {
                self.read_folder(&entry.path(), &format!("{path}/"));
            } else {
                self.files.insert(path, fs::read(entry.path()).unwrap());
            }
        }
    }

    pub(crate) fn source(mut self, id: &str, path: &str) -> Self {
        self.roots.push((Role::Source(id.into()), path.into()));
        self
    }

    pub(crate) fn with(&self, path: &str, octets: impl AsRef<[u8]>) -> Self {
        let mut tree = self.clone();
        tree.files.insert(path.into(), octets.as_ref().into());
        tree
    }

    pub(crate) fn without(&self, path: &str) -> Self {
        let mut tree = self.clone();
        tree.files.remove(path).unwrap();
        tree
    }

    /// Replaces the first `from`, which must be there.
    pub(crate) fn edit(&self, path: &str, from: &str, to: &str) -> Self {
        let text = str::from_utf8(&self.files[path]).unwrap();
        assert!(text.contains(from), "{path} has no {from:?}");
        self.with(path, text.replacen(from, to, 1))
    }

    pub(crate) fn side(&self) -> Side {
        let mut side = Side::default();
        for (role, path) in &self.roots {
            side.add_root(role.clone(), path, self.files[path].clone().into());
        }
        for (path, octets) in &self.files {
            if self.roots.iter().all(|(_, root)| root != path) {
                side.add_file(path, octets.clone().into());
            }
        }
        side.set_resolver(resolve);
        side
    }

    pub(crate) fn to(&self, mapping: &dyn Format, new: &Self) -> Vec<Change> {
        compare(mapping, &self.side(), &new.side())
    }
}

pub(crate) fn resolve(from: &str, reference: &str) -> Option<String> {
    let mut path: Vec<_> = from.split('/').collect();
    path.pop();
    for segment in reference.split('/') {
        match segment {
            "." => {}
            ".." => _ = path.pop()?,
            _ => path.push(segment),
        }
    }
    Some(path.join("/"))
}

pub(crate) fn diff(mapping: &dyn Format, old: &str, new: &str) -> Vec<Change> {
    Tree::new(old).to(mapping, &Tree::new(new))
}

pub(crate) fn classes(changes: &[Change]) -> Vec<Class> {
    changes.iter().map(|change| change.class).collect()
}

pub(crate) fn places(changes: &[Change]) -> Vec<(Class, &str)> {
    changes.iter().map(|change| (change.class, &change.pointer[..])).collect()
}

pub(crate) fn labels(changes: &[Change]) -> Vec<(Class, &str)> {
    changes.iter().map(|change| (change.class, &change.label[..])).collect()
}
