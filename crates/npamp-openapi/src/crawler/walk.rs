//! Finding the references in a file.
//!
//! Recursion ends within the depth limit of a document, since references are only queued.

use std::mem;
use std::sync::Arc;

use npamp_value::uri::Parts;
use npamp_value::{Format, Value};

use super::Crawler;
use crate::context::{self, Context, Object, Version};
use crate::file::{Parsed, Unparsed};
use crate::graph::{FileId, Node};
use crate::reference::Written;
use crate::warnings::quoted;

impl Crawler {
    /// Parses a provided file once.
    pub(super) fn parse(&mut self, file: FileId) -> Result<Arc<Parsed>, Unparsed> {
        let inherited = self.newest_version.filter(|_| !self.graph[file].is_root);
        let file = &mut self.graph[file];
        let octets = file.octets.as_deref().unwrap_or_default();
        let parse = || Parsed::new(octets, inherited.unwrap_or(Version::V3_1)).map(Arc::new);
        file.parsed.get_or_insert_with(parse).clone()
    }

    /// Sees to it that all of a file is walked, since some loaders resolve what no pointer reaches.
    pub(super) fn take_as_part(&mut self, file: FileId, parsed: &Parsed) {
        if mem::replace(&mut self.graph[file].is_part, true) {
            return;
        }
        if self.graph[file].is_data() {
            self.warn_of_spelling(file, parsed);
        }
        self.register(file, parsed);
        self.merging.push(file);

        let root = parsed.document.root();
        let has_text = |key| root.get(key).and_then(Value::as_str).is_some();
        let context = match context::version(root) {
            Some(_) => Context::One(Object::Root),
            None if has_text("$schema") => Context::One(Object::Schema),
            None => Context::Unknown,
        };
        self.enter(parsed, Node { file, id: root.id() }, context);
    }

    /// The same for a file that only data names. By now every part of the description is known.
    pub(super) fn take_as_data(&mut self, file: FileId, parsed: &Parsed) {
        if !self.graph[file].is_part {
            self.enter(parsed, Node { file, id: parsed.document.root().id() }, Context::LITERAL);
        }
    }

    /// Walks a value now if its context is known, and else in its round.
    pub(super) fn enter(&mut self, parsed: &Parsed, node: Node, context: Context) {
        if !has_children(parsed.document.value(node.id))
            || !self.graph[node.file].visit(node.id, context)
        {
            return;
        }
        match context {
            Context::LITERAL => self.literals.push(node),
            Context::Unknown => self.unknown.push(node),
            Context::One(Object::SecurityRequirement) if parsed.version >= Version::V3_2 => {
                self.requirements.push(node);
                self.walk(parsed, node, context);
            }
            _ => self.walk(parsed, node, context),
        }
    }

    /// Walks what has no known context, and skips what had one when the round began.
    pub(super) fn walk_unknown(&mut self) {
        for node in mem::take(&mut self.unknown) {
            if let Ok(parsed) = self.parse(node.file) {
                self.walk_if_unknown(&parsed, node);
            }
        }
    }

    /// Readers differ on which of two merged members counts, and some do not merge at all.
    pub(super) fn walk_overridden(&mut self) {
        for file in mem::take(&mut self.merging) {
            let Ok(parsed) = self.parse(file) else { continue };
            let root = parsed.document.root();
            for (key, member) in parsed.document.overridden_members() {
                let node = Node { file, id: member.id() };
                if let Some(written) = Written::of(Context::Unknown, key, member, root) {
                    self.follow(&parsed, node, written);
                } else if self.graph[file].contexts_of(node.id).next().is_none() {
                    self.enter(&parsed, node, Context::Unknown.member(key, member));
                }
            }
        }
    }

    /// In OpenAPI 3.2, a name that no security scheme has is a URI. The schemes may be behind a `$ref`.
    pub(super) fn walk_requirements(&mut self) {
        for node in mem::take(&mut self.requirements) {
            let Ok(parsed) = self.parse(node.file) else { continue };
            for (name, scopes) in parsed.document.value(node.id).members() {
                if scopes.as_str().is_none() && !self.names_scheme(node.file, name) {
                    self.follow(&parsed, node, Written::to(Object::SecurityScheme, name));
                }
            }
        }
    }

    pub(super) fn walk_literals(&mut self) {
        for node in mem::take(&mut self.literals) {
            if let Ok(parsed) = self.parse(node.file) {
                self.walk_data(&parsed, node);
            }
        }
    }

    fn walk(&mut self, parsed: &Parsed, node: Node, context: Context) {
        let value = parsed.document.value(node.id);
        for (key, member) in value.members() {
            match Written::of(context, key, member, parsed.document.root()) {
                Some(written) => self.follow(parsed, node, written),
                None => self.descend(parsed, node.at(member), context, context.member(key, member)),
            }
        }
        for item in value.items() {
            self.descend(parsed, node.at(item), context, context.item());
        }
    }

    fn descend(&mut self, parsed: &Parsed, child: Node, outer: Context, inner: Context) {
        if !has_children(parsed.document.value(child.id)) {
            return;
        }
        if outer != Context::Unknown {
            return self.enter(parsed, child, inner);
        }
        if inner != Context::Unknown {
            return self.recognised.push(child);
        }
        if self.graph[child.file].visit(child.id, inner) {
            self.walk_if_unknown(parsed, child);
        }
    }

    /// Walks the discriminators that the last round met. They waited so as not to change that round.
    pub(super) fn walk_recognised(&mut self) {
        for node in mem::take(&mut self.recognised) {
            if let Ok(parsed) = self.parse(node.file) {
                self.enter(&parsed, node, Context::One(Object::Discriminator));
            }
        }
    }

    /// Being data is no excuse here, since an extension holds the value too.
    fn walk_if_unknown(&mut self, parsed: &Parsed, node: Node) {
        let is_known = |context| !matches!(context, Context::Unknown | Context::LITERAL);
        if !self.graph[node.file].contexts_of(node.id).any(is_known) {
            self.walk(parsed, node, Context::Unknown);
        }
    }

    fn walk_data(&mut self, parsed: &Parsed, node: Node) {
        let value = parsed.document.value(node.id);
        let is_followed = self.graph[node.file].referring.contains(node.id);
        let is_part = self.graph[node.file].is_part;
        for (key, member) in value.members() {
            // A bare fragment is data in a description. In a file that only bundlers read, it is not.
            if let ("$ref", Some(text)) = (key, member.as_str())
                && !is_followed
                && !(is_part && Parts::of(text).file.is_empty())
            {
                self.follow(parsed, node, Written::in_data(text));
            }
        }
        for child in value.members().map(|(_, member)| member).chain(value.items()) {
            if has_children(child) && self.graph[node.file].visit(child.id(), Context::LITERAL) {
                self.walk_data(parsed, node.at(child));
            }
        }
    }

    /// A file that is no root may use the schemes of the roots, if it does not matter which.
    fn names_scheme(&self, file: FileId, name: &str) -> bool {
        let has_it =
            |file| self.graph.named(file, &["components", "securitySchemes"], name).is_some();
        has_it(file) || !self.graph[file].is_root && self.roots.values().copied().all(has_it)
    }

    fn warn_of_spelling(&mut self, file: FileId, parsed: &Parsed) {
        for pointer in parsed.document.duplicate_keys() {
            let key = quoted(pointer);
            self.warn(
                file,
                format_args!("repeats the key {key}, and readers differ on which counts"),
            );
        }
        let octets = self.graph[file].octets.as_deref().unwrap_or_default();
        if parsed.document.format() == Format::Yaml && starts_like_json(octets) {
            self.warn(file, format_args!("starts like JSON, but is valid only as YAML"));
        }
    }
}

fn has_children(value: Value<'_>) -> bool {
    value.members().len() > 0 || value.items().len() > 0
}

fn starts_like_json(octets: &[u8]) -> bool {
    let text = octets.strip_prefix("\u{feff}".as_bytes()).unwrap_or(octets);
    let inside = text.trim_ascii_start().strip_prefix(b"{");
    inside.is_some_and(|inside| inside.trim_ascii_start().starts_with(b"\""))
}
