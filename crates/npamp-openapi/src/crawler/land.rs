//! Taking a reference that has reached its file to the value that it names.

use std::borrow::Cow;

use npamp_value::uri::Parts;
use npamp_value::{Id, Value, pointer};
use percent_encoding::percent_decode_str;

use super::Crawler;
use super::follow::Edge;
use crate::context::{Context, Object};
use crate::file::{Parsed, Unparsed};
use crate::graph::{FileId, Link, Node};
use crate::reference::{self, Usage};
use crate::warnings::quoted;

/// An edge whose file is known.
pub(super) struct Landing {
    pub(super) edge: Edge,
    pub(super) file: FileId,
    /// The map that its fragment starts from, if it was found by `$id` or `$self`.
    pub(super) resource: Option<Id>,
    /// Whether the file must be readable.
    pub(super) is_required: bool,
}

/// How far a fragment leads.
enum Lookup<'a> {
    Found(Value<'a>),
    /// Its pointer goes on, with `rest`, in whatever the `$ref` of a map on its way names.
    Through {
        map: Value<'a>,
        reference: &'a str,
        rest: &'a str,
    },
}

impl Crawler {
    /// Looks up an edge's fragment in its file, once that is provided.
    pub(super) fn land(&mut self, landing: Landing) {
        let file = landing.file;
        if self.graph[file].octets.is_none() {
            return self.awaited.entry(file).or_default().push(landing);
        }
        let edge = &landing.edge;
        if edge.site.usage == Usage::Octets {
            return self.link(edge, Link::Leaf(file));
        }
        // Some loaders parse whatever they can, so even a text is searched for references.
        let parsed = match self.parse(file) {
            Ok(parsed) => parsed,
            Err(unparsed) => return self.land_on_unparsed(&landing, unparsed),
        };
        match edge.site.usage {
            Usage::Data => self.take_as_data(file, &parsed),
            _ => self.take_as_part(file, &parsed),
        }

        let is_collection = parsed.document.root().is_collection();
        let is_text = self.graph[file].is_named_as_text() && !edge.needs_structure();
        if self.graph[file].is_data() || is_collection && !is_text {
            return self.land_in_document(&landing, &parsed);
        }
        if landing.is_required && edge.needs_structure() {
            self.warn(file, format_args!("stands for an object, but is plain text"));
        }
        self.link(edge, Link::Leaf(file));
    }

    fn land_on_unparsed(&mut self, landing: &Landing, unparsed: Unparsed) {
        let Landing { edge, file, is_required, .. } = landing;
        let is_text = !self.graph[*file].is_data() && !edge.needs_structure();
        if *is_required && (!is_text || unparsed.may_hide_reference) {
            return self.fail(*file, unparsed.reason);
        }
        if unparsed.may_hide_reference {
            let reason = unparsed.reason;
            self.warn(*file, format_args!("may have a $ref that is not followed, since {reason}"));
        }
        if !edge.needs_structure() {
            self.link(edge, Link::Leaf(*file));
        }
    }

    fn land_in_document(&mut self, landing: &Landing, parsed: &Parsed) {
        let Landing { edge, file, resource, .. } = landing;
        let root = parsed.document.root();
        let resource = resource.filter(|&id| id != root.id()).map(|id| parsed.document.value(id));
        let in_resource = resource.and_then(|start| look_up(parsed, start, &edge.fragment));
        // A bare fragment that its `$id` does not have can only be meant from the root.
        let is_from_root =
            resource.is_none() || in_resource.is_none() && edge.site.text.starts_with('#');
        let found = if is_from_root { look_up(parsed, root, &edge.fragment) } else { in_resource };
        if edge.hops == 0 && is_from_root && !edge.ignores_ids {
            self.graph.set_start(&edge.site, *file);
        }
        match found {
            Some(Lookup::Found(value)) => {
                let node = Node { file: *file, id: value.id() };
                let is_pointer = edge.fragment.is_empty() || edge.fragment.starts_with('/');
                let pointer = (is_from_root && is_pointer).then(|| edge.fragment.clone());
                self.link(edge, Link::Value { node, pointer });
                self.enter(parsed, node, edge.context);
            }
            Some(Lookup::Through { map, reference, rest })
                if edge.hops < MAX_HOPS && reference.len() <= reference::MAX_LEN =>
            {
                let parts = Parts::of(reference);
                let fragment = format!("{}{rest}", parts.fragment).into();
                let onward = Edge { fragment, hops: edge.hops + 1, ..edge.clone() };
                self.route(parsed, onward, Node { file: *file, id: map.id() }, parts.file);
            }
            _ if edge.ignores_ids || edge.site.usage == Usage::Data => {}
            _ => {
                let text = quoted(&edge.site.text);
                self.warn(edge.site.file, format_args!("refers to {text}, which points nowhere"));
            }
        }
    }

    fn link(&mut self, edge: &Edge, link: Link) {
        if !edge.ignores_ids {
            self.graph.set_link(&edge.site, link);
        }
    }
}

impl Edge {
    /// Whether the file must be parsed, whatever its name, to make sense of this reference.
    fn needs_structure(&self) -> bool {
        let may_be_text = matches!(
            self.context,
            Context::Unknown | Context::One(Object::Example | Object::Literal)
        );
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
            let reference = value.get("$ref")?.as_str()?;
            return Some(Lookup::Through { map: value, reference, rest });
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
const MAX_HOPS: u8 = 16;
