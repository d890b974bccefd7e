//! Taking a reference to the value that it names.

use std::borrow::Cow;

use npamp_value::{Value, pointer};
use percent_encoding::percent_decode_str;

use super::Crawler;
use crate::context::{Context, Object};
use crate::file::Parsed;
use crate::graph::{FileId, Link, Node, Site};
use crate::reference::{self, Parts, Written};
use crate::warnings::quoted;

/// A reference on its way.
pub(super) struct Edge {
    site: Site,
    context: Context,
    /// What is left to look up in the next file, as written.
    fragment: String,
    /// The other references that its pointer has passed through.
    hops: usize,
}

/// How far a fragment leads.
enum Lookup<'a> {
    Found(Value<'a>),
    /// Its pointer goes on, with `rest`, in whatever the `$ref` of a map on its way names.
    Through {
        reference: &'a str,
        rest: &'a str,
    },
}

impl Crawler {
    pub(super) fn follow(&mut self, parsed: &Parsed, site: Site, written: Written<'_>) {
        let from = site.map.file;
        if written.text.len() > reference::MAX_LEN {
            let limit = reference::MAX_LEN;
            return self.fail(from, format!("a reference passes the limit of {limit} octets"));
        }
        self.graph.sites.insert(site);
        let parts = Parts::of(written.text);
        if parts.is_relative_file()
            && let Some(id) = parsed.scopes.enclosing(site.map.id).and_then(|scope| scope.moved_by)
        {
            let base = quoted(parsed.document.value(id).text().unwrap_or_default());
            self.warn(
                from,
                format_args!(
                    "has a relative reference under the $id {base}. It is followed from this \
                     file, but a JSON Schema reader would look for it from there"
                ),
            );
        }
        let edge =
            Edge { site, context: written.context, fragment: parts.fragment.into(), hops: 0 };
        self.dispatch(edge, from, parts.file);
    }

    /// Looks up an edge's fragment in `file`, once that is provided.
    pub(super) fn land(&mut self, edge: Edge, file: FileId) {
        if self.graph[file].octets.is_none() {
            return self.awaited.entry(file).or_default().push(edge);
        }
        let is_data = self.graph[file].is_data();
        if !is_data && !edge.needs_structure() {
            return self.land_on_leaf(&edge, file);
        }
        match self.parse(file) {
            Ok(parsed) if is_data || parsed.document.root().is_collection() => {
                self.land_in_document(&edge, file, &parsed);
            }
            Err(reason) if is_data => self.fail(file, reason),
            _ => {
                self.warn(file, format_args!("stands for an object, but is neither JSON nor YAML"));
                self.land_on_leaf(&edge, file);
            }
        }
    }

    fn land_on_leaf(&mut self, edge: &Edge, file: FileId) {
        self.graph.links.entry(edge.site).or_insert(Link::Leaf(file));
    }

    fn land_in_document(&mut self, edge: &Edge, file: FileId, parsed: &Parsed) {
        let root = parsed.document.root();
        let in_resource = self.resource_of(edge, parsed).filter(|start| start.id() != root.id());
        let in_resource = in_resource.and_then(|start| look_up(parsed, start, &edge.fragment));
        let is_from_root = in_resource.is_none();
        match in_resource.or_else(|| look_up(parsed, root, &edge.fragment)) {
            Some(Lookup::Found(value)) => {
                let node = Node { file, id: value.id() };
                let is_pointer = edge.fragment.is_empty() || edge.fragment.starts_with('/');
                let pointer = (is_from_root && is_pointer).then(|| edge.fragment.clone());
                self.graph.links.insert(edge.site, Link::Value { node, pointer });
                self.schedule(node, edge.context);
            }
            Some(Lookup::Through { reference, rest })
                if edge.hops < MAX_HOPS && reference.len() <= reference::MAX_LEN =>
            {
                let parts = Parts::of(reference);
                let fragment = format!("{}{rest}", parts.fragment);
                self.dispatch(Edge { fragment, hops: edge.hops + 1, ..*edge }, file, parts.file);
            }
            _ => {
                let text = quoted(self.text_of(edge.site));
                self.warn(
                    edge.site.map.file,
                    format_args!("refers to {text}, which points nowhere"),
                );
            }
        }
    }

    /// The schema whose `$id` a reference with only a fragment is relative to.
    fn resource_of<'a>(&self, edge: &Edge, parsed: &'a Parsed) -> Option<Value<'a>> {
        if edge.hops > 0 || !self.text_of(edge.site).starts_with('#') {
            return None;
        }
        Some(parsed.document.value(parsed.scopes.enclosing(edge.site.map.id)?.resource))
    }

    fn text_of(&self, site: Site) -> &str {
        self.graph.value(Node { file: site.map.file, id: site.text }).text().unwrap_or_default()
    }
}

impl Edge {
    /// Whether a loader would parse the file, whatever its name, to make sense of this reference.
    fn needs_structure(&self) -> bool {
        let may_be_text = matches!(self.context, Context::Unknown | Context::One(Object::Example));
        !may_be_text || self.fragment.starts_with('/')
    }
}

fn look_up<'a>(parsed: &'a Parsed, start: Value<'a>, fragment: &'a str) -> Option<Lookup<'a>> {
    if fragment.is_empty() {
        return Some(Lookup::Found(start));
    }
    if let Some(found) = look_up_pointer(start, fragment) {
        return Some(found);
    }
    // RFC 6901 §6 decodes before it splits, so `%2F` separates tokens. Loaders also take it as a key's `/`.
    let decoded = decode(fragment);
    let anchored =
        || parsed.scopes.anchor(start.id(), &decoded).map(|id| parsed.document.value(id));
    start.pointer(&decoded).or_else(anchored).map(Lookup::Found)
}

fn look_up_pointer<'a>(start: Value<'a>, fragment: &'a str) -> Option<Lookup<'a>> {
    let mut value = start;
    let mut rest = fragment;
    while !rest.is_empty() {
        let tokens = rest.strip_prefix('/')?;
        let (token, after) = tokens.split_at(tokens.find('/').unwrap_or(tokens.len()));
        let Some(child) = value.child(&pointer::unescape(&decode(token))) else {
            return Some(Lookup::Through { reference: value.get("$ref")?.as_str()?, rest });
        };
        value = child;
        rest = after;
    }
    Some(Lookup::Found(value))
}

fn decode(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

/// The most references that one pointer may pass through.
const MAX_HOPS: usize = 16;
