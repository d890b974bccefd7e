//! Deciding where a reference may lead.
//!
//! Loaders are of two sorts: some resolve by `$id` and `$self`, and some take the text as written.
//! A reference is sent down both ways where they differ. A URI that either sort would fetch is always
//! asked for, so a declaration cannot make a remote file look covered.

use std::mem;
use std::sync::Arc;

use npamp_model::ReferenceKind;
use npamp_value::uri::{self, Parts};

use super::{Crawler, Question};
use crate::context::Context;
use crate::file::Parsed;
use crate::graph::{FileId, Node, Site};
use crate::reference::{self, Usage, Written};

/// A reference on its way.
#[derive(Clone)]
pub(super) struct Edge {
    pub(super) site: Site,
    pub(super) context: Context,
    /// Whether it goes the way of a loader that ignores `$id`. What it finds is walked, but not linked.
    pub(super) ignores_ids: bool,
    /// What is left to look up in the next file, as written.
    pub(super) fragment: Arc<str>,
    /// The other references that its pointer has passed through.
    pub(super) hops: u8,
}

/// An edge to a URI that another file of the crawl may declare.
pub(super) struct Held {
    edge: Edge,
    from: FileId,
    uri: String,
}

impl Crawler {
    pub(super) fn follow(&mut self, parsed: &Parsed, map: Node, written: Written<'_>) {
        let is_in_data = written.usage == Usage::Data;
        if written.text.len() > reference::MAX_LEN {
            if !is_in_data {
                let limit = reference::MAX_LEN;
                self.fail(map.file, format!("a reference passes the limit of {limit} octets"));
            }
            return;
        }
        if !is_in_data {
            self.graph[map.file].referring.insert(map.id);
        }
        let site = self.graph.site(map, written);
        if !self.graph.note(site.clone(), written.context) {
            return;
        }
        let fragment = Parts::of(written.text).fragment.into();
        let edge = Edge { site, context: written.context, ignores_ids: false, fragment, hops: 0 };
        self.route(parsed, edge, map, Parts::of(written.text).file);
    }

    /// Sends an edge towards `written`, a reference without its fragment that stands in `map`.
    pub(super) fn route(&mut self, parsed: &Parsed, edge: Edge, map: Node, written: &str) {
        let from = map.file;
        if edge.site.usage == Usage::Data {
            return self.dispatch(edge, Question::new(from, written, ReferenceKind::InData));
        }
        if edge.ignores_ids {
            return self.route_as_written(edge, from, written);
        }
        if written.is_empty() {
            let resource = parsed.scopes.resource(map.id);
            return match resource {
                Some(id) => self.route_to_declared(edge, Node { file: from, id }, written),
                None => self.dispatch(edge, Question::new(from, written, ReferenceKind::Required)),
            };
        }

        let uri = uri::join(parsed.scopes.base(map.id).unwrap_or_default(), written);
        if edge.site.usage == Usage::Part
            && let Some(declared) = parsed.scopes.declared(&uri)
            && (declared.is_certain || uri::is_only_a_name(&uri))
        {
            return self.route_to_declared(edge, Node { file: from, id: declared.map }, written);
        }
        let is_moved = uri != uri::join("", written);
        if is_moved {
            self.route_as_written(edge.clone(), from, written);
        }
        if edge.site.usage == Usage::Part && uri::is_only_a_name(&uri) {
            return self.held.push(Held { edge, from, uri });
        }
        let target = if is_moved { &uri } else { written };
        self.dispatch(edge, Question::new(from, target, ReferenceKind::Required));
    }

    fn route_to_declared(&mut self, edge: Edge, resource: Node, written: &str) {
        self.route_as_written(edge.clone(), resource.file, written);
        self.queue_landing(edge, resource);
    }

    fn route_as_written(&mut self, edge: Edge, from: FileId, written: &str) {
        if uri::is_only_a_name(written) {
            return;
        }
        let kind = match uri::is_remote(written) {
            true => ReferenceKind::Required,
            false => ReferenceKind::Alternative,
        };
        self.dispatch(Edge { ignores_ids: true, ..edge }, Question::new(from, written, kind));
    }

    /// A URL that was not followed may still be declared by a file, which then serves the bundle.
    pub(super) fn hold_unfollowed(&mut self, edge: Edge, question: &Question) {
        let target = &question.target;
        let is_url = uri::is_absolute(target) && !uri::is_only_a_name(target);
        if is_url && edge.site.usage == Usage::Part && !edge.ignores_ids {
            self.held.push(Held { edge, from: question.from, uri: uri::join("", target) });
        }
    }

    /// Notes the absolute URIs that a file declares. Of two files, the first by place has it.
    pub(super) fn register(&mut self, file: FileId, parsed: &Parsed) {
        for (uri, declared) in parsed.scopes.declarations().filter(|(uri, _)| uri::is_absolute(uri))
        {
            let node = Node { file, id: declared.map };
            let known = self.declared.entry(uri.into()).or_insert(node);
            if self.graph[file].place < self.graph[known.file].place {
                *known = node;
            }
            self.held.extend(self.undeclared.remove(uri).unwrap_or_default());
        }
    }

    pub(super) fn release_held(&mut self) {
        for held in mem::take(&mut self.held) {
            match self.declared.get(&held.uri) {
                Some(&resource) => self.queue_landing(held.edge, resource),
                None => self.undeclared.entry(held.uri.clone()).or_default().push(held),
            }
        }
    }

    /// Asks for the names that no file declares. The URLs among them were asked for already.
    pub(super) fn ask_for_undeclared(&mut self) {
        for Held { edge, from, uri } in mem::take(&mut self.undeclared).into_values().flatten() {
            if uri::is_only_a_name(&uri) {
                self.dispatch(edge, Question::new(from, &uri, ReferenceKind::Required));
            }
        }
    }
}
