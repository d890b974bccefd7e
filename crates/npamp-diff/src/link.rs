//! Where one reference leads. The rules are those of the crawl that found the files.

use std::collections::HashMap;
use std::rc::Rc;

use npamp_value::{Id, IdSet, Value, pointer};
use percent_encoding::percent_decode_str;

use crate::budget::{Budget, Result};
use crate::cursor::Cursor;
use crate::files::{FileId, Files, Node};

#[derive(Clone)]
pub(crate) enum Link {
    Value(Landing),
    /// A file that is taken as text.
    Text(FileId),
    /// A file that is pinned, but does not parse.
    Unparsed(FileId),
    /// Its fragment names nothing in a file that is pinned.
    Nowhere,
    NotPinned,
}

impl Link {
    pub(crate) fn file(&self) -> Option<FileId> {
        match self {
            Self::Value(landing) => Some(landing.node.file),
            Self::Text(file) | Self::Unparsed(file) => Some(*file),
            Self::Nowhere | Self::NotPinned => None,
        }
    }

    /// Why we cannot vouch for what it leads to.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        match self {
            Self::Value(_) | Self::Text(_) => None,
            Self::Unparsed(_) => Some("refers to a file that does not parse"),
            Self::Nowhere => Some("refers to a place that does not exist"),
            Self::NotPinned => Some("refers to something that is not pinned"),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Landing {
    pub(crate) node: Node,
    /// Where it is in its file. One that was found by an `$anchor` has that of its resource.
    pub(crate) pointer: Rc<str>,
    /// The value that the fragment started from.
    pub(crate) resource: Id,
}

pub(crate) struct Linker<'a> {
    files: &'a Files<'a>,
    budget: &'a Budget,
    /// By the value that they were sought in.
    anchors: HashMap<Node, HashMap<&'a str, Id>>,
}

enum Lookup<'a> {
    Found(Value<'a>),
    /// The pointer goes on in what a `$ref` on its way names. This is that reference, extended.
    Through(String),
}

impl<'a> Linker<'a> {
    pub(crate) fn new(files: &'a Files<'a>, budget: &'a Budget) -> Self {
        Self { files, budget, anchors: HashMap::new() }
    }

    /// Follows the reference whose text is at `site`.
    pub(crate) fn follow(&mut self, site: &Cursor<'_>) -> Result<Link> {
        let mut text = site.value.text().unwrap_or_default().to_owned();
        if let Some(landing) = self.in_resource(site, &text)? {
            return Ok(Link::Value(landing));
        }
        let may_be_text = site.readings.iter().any(|reading| reading.may_be_text());
        let mut from = site.file;
        for _ in 0..=MAX_HOPS {
            self.budget.spend(text.len())?;
            let (path, fragment) = text.split_once('#').unwrap_or((&text, ""));
            let Some(file) = self.files.resolve(from, path) else { return Ok(Link::NotPinned) };
            let is_data = self.files[file].is_data();
            if !is_data && may_be_text && !fragment.starts_with('/') {
                return Ok(Link::Text(file));
            }
            let root = match self.files[file].document() {
                Ok(document) if is_data || document.root().is_collection() => document.root(),
                _ if is_data => return Ok(Link::Unparsed(file)),
                _ => return Ok(Link::Text(file)),
            };
            match self.look_up(file, root, fragment)? {
                Some(Lookup::Found(value)) => {
                    let node = Node { file, id: value.id() };
                    let pointer = pointer_of(fragment).into();
                    return Ok(Link::Value(Landing { node, pointer, resource: root.id() }));
                }
                Some(Lookup::Through(reference)) => text = reference,
                None => break,
            }
            from = file;
        }
        Ok(Link::Nowhere)
    }

    fn in_resource(&mut self, site: &Cursor<'_>, text: &str) -> Result<Option<Landing>> {
        let (Some(resource), Some(fragment)) = (site.resource, text.strip_prefix('#')) else {
            return Ok(None);
        };
        let start = self.files.value(Node { file: site.file, id: resource.id() });
        let Some(Lookup::Found(value)) = self.look_up(site.file, start, fragment)? else {
            return Ok(None);
        };
        let base = site.ancestry().find(|cursor| cursor.value.id() == resource.id());
        let pointer = base.map(Cursor::pointer).unwrap_or_default() + &pointer_of(fragment);
        self.budget.spend(pointer.len())?;
        let node = Node { file: site.file, id: value.id() };
        Ok(Some(Landing { node, pointer: pointer.into(), resource: resource.id() }))
    }

    fn look_up(
        &mut self,
        file: FileId,
        start: Value<'a>,
        fragment: &str,
    ) -> Result<Option<Lookup<'a>>> {
        if let Some(found) = look_up_pointer(start, fragment) {
            return Ok(Some(found));
        }
        let decoded = decode(fragment);
        if decoded.starts_with('/') {
            return Ok(start.pointer(&decoded).map(Lookup::Found));
        }
        let scope = Node { file, id: start.id() };
        if !self.anchors.contains_key(&scope) {
            let mut anchors = HashMap::new();
            self.find_anchors(start, &mut anchors, &mut IdSet::default())?;
            self.anchors.insert(scope, anchors);
        }
        let found = self.anchors[&scope].get(&decoded[..]);
        Ok(found.map(|&id| Lookup::Found(self.files.value(Node { file, id }))))
    }

    fn find_anchors(
        &self,
        value: Value<'a>,
        anchors: &mut HashMap<&'a str, Id>,
        seen: &mut IdSet,
    ) -> Result {
        self.budget.visit(0)?;
        if !value.is_collection() || !seen.insert(value.id()) {
            return Ok(());
        }
        for keyword in ["$anchor", "$dynamicAnchor"] {
            if let Some(name) = value.get(keyword).and_then(Value::as_str) {
                self.budget.visit(name.len())?;
                anchors.insert(name, value.id());
            }
        }
        let mut children = value.members().map(|(_, member)| member).chain(value.items());
        children.try_for_each(|child| self.find_anchors(child, anchors, seen))
    }
}

fn look_up_pointer<'a>(start: Value<'a>, fragment: &str) -> Option<Lookup<'a>> {
    let mut value = start;
    let mut rest = fragment;
    while !rest.is_empty() {
        let tokens = rest.strip_prefix('/')?;
        let (token, after) = tokens.split_at(tokens.find('/').unwrap_or(tokens.len()));
        let Some(child) = value.child(&pointer::unescape(&decode(token))) else {
            let reference = value.get("$ref")?.as_str()?;
            let separator = if reference.contains('#') { "" } else { "#" };
            return Some(Lookup::Through(format!("{reference}{separator}{rest}")));
        };
        value = child;
        rest = after;
    }
    Some(Lookup::Found(value))
}

fn pointer_of(fragment: &str) -> String {
    if fragment.starts_with('/') { decode(fragment) } else { String::new() }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The most references that one pointer may pass through.
const MAX_HOPS: usize = 16;
