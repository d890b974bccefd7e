//! Finding the references in a file.

use std::sync::Arc;

use npamp_value::{Format, Value};

use super::Crawler;
use crate::context::{self, Context, Object};
use crate::file::Parsed;
use crate::graph::{FileId, Node};
use crate::reference::{Parts, Written};
use crate::warnings::quoted;

impl Crawler {
    /// Parses a provided file once, and sees to it that all of it is walked.
    pub(super) fn parse(&mut self, file: FileId) -> Result<Arc<Parsed>, String> {
        if let Some(outcome) = &self.graph[file].parsed {
            return outcome.clone();
        }
        let octets = self.graph[file].octets.clone().unwrap_or_default();
        let outcome = Parsed::new(&octets).map(Arc::new);
        self.graph[file].parsed = Some(outcome.clone());
        let parsed = outcome?;

        for pointer in parsed.document.duplicate_keys() {
            let key = quoted(pointer);
            self.warn(
                file,
                format_args!("repeats the key {key}, and readers differ on which counts"),
            );
        }
        if parsed.document.format() == Format::Yaml && starts_like_json(&octets) {
            self.warn(file, format_args!("starts like JSON, but is valid only as YAML"));
        }
        let root = parsed.document.root();
        let context =
            context::version(root).map_or(Context::Unknown, |_| Context::One(Object::Root));
        self.schedule(Node { file, id: root.id() }, context);
        Ok(parsed)
    }

    pub(super) fn visit(&mut self, node: Node, context: Context) {
        if let Ok(parsed) = self.parse(node.file) {
            self.walk(&parsed, node, context);
        }
    }

    /// Recursion ends within the depth limit of a document, since references are only queued.
    fn walk(&mut self, parsed: &Parsed, node: Node, context: Context) {
        let value = parsed.document.value(node.id);
        let is_first_walk = self.graph[node.file].walked.insert(node.id);
        let is_new = match context {
            Context::Unknown => is_first_walk,
            _ => self.visited.insert((node, context)),
        };
        if !is_new {
            return;
        }
        for (key, member) in value.members() {
            match Written::of(context, key, member, parsed.document.root()) {
                Some(written) => self.follow(parsed, node.site(member), written),
                None if member.is_collection() => {
                    self.descend(parsed, node.at(member), context, context.member(key, member));
                }
                None => self.flag_uncovered(node.file, context, key, member),
            }
        }
        for item in value.items().filter(|item| item.is_collection()) {
            self.descend(parsed, node.at(item), context, context.item());
        }
    }

    fn descend(&mut self, parsed: &Parsed, child: Node, outer: Context, inner: Context) {
        if outer == Context::Unknown && inner == Context::Unknown {
            return self.walk(parsed, child, inner);
        }
        self.schedule(child, inner);
    }

    /// Two fields name a file without including it.
    fn flag_uncovered(&mut self, file: FileId, context: Context, key: &str, member: Value<'_>) {
        let is_link = matches!(
            (context, key),
            (Context::One(Object::Example), "externalValue")
                | (Context::One(Object::Link), "operationRef")
        );
        if is_link
            && let Some(text) = member.as_str()
            && Parts::of(text).is_relative_file()
        {
            self.warn(file, format_args!("has the {key} {}, which is not followed", quoted(text)));
        }
    }
}

fn starts_like_json(octets: &[u8]) -> bool {
    let text = octets.strip_prefix("\u{feff}".as_bytes()).unwrap_or(octets);
    let inside = text.trim_ascii_start().strip_prefix(b"{");
    inside.is_some_and(|inside| inside.trim_ascii_start().starts_with(b"\""))
}
