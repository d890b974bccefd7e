//! What becomes of a reference that stays one: a pointer, a name, or something left as it was.

use std::collections::BTreeSet;

use npamp_value::uri::{self, Parts};
use npamp_value::{Document, Value, pointer};
use percent_encoding::percent_decode_str;

use super::{Bundler, Position};
use crate::context::{Context, Object, Version};
use crate::graph::{FileId, Link, Node};
use crate::output::{Content, Slot};
use crate::reference::{Usage, Written};
use crate::warnings::quoted;

/// A reference whose target may have no home yet.
pub(super) struct Pending {
    slot: Slot,
    target: Node,
    context: Context,
    name: String,
    /// Whether it is a security requirement's key, which takes its target's name.
    is_key: bool,
}

/// A link to an operation of another file, which the view may or may not hold in the end.
pub(super) struct OperationLink {
    slot: Slot,
    target: Node,
    outside: String,
}

impl<'a> Bundler<'a> {
    /// The reference that a member is. In data there is one only if the crawl followed it.
    pub(super) fn reference(
        &self,
        map: Node,
        key: &str,
        member: Value<'a>,
        context: Context,
    ) -> Option<Written<'a>> {
        let written = Written::of(context, key, member, self.graph.top(map.file)?)?;
        if context != Context::LITERAL {
            return Some(written);
        }
        if key != "$ref" {
            return None;
        }
        if self.graph[map.file].referring.contains(map.id) {
            return Some(written);
        }
        self.graph.link_of(map).map(|_| Written::in_data(written.text))
    }

    pub(super) fn write_reference(
        &mut self,
        map: Node,
        written: Written<'a>,
        slot: Slot,
    ) -> Result<(), String> {
        self.references += 1;
        let Some(Link::Value { node, pointer }) = self.graph.link(map, written) else {
            let text = self.leave(map, written);
            return self.output.set(slot, Content::Text(text.into()));
        };
        if let Some(pointer) = pointer.as_ref().filter(|_| node.file == self.root) {
            return self.output.set(slot, Content::Text(format!("#{pointer}").into()));
        }
        let name = name_for(&self.graph[node.file].place, pointer.as_deref());
        self.defer(Pending { slot, target: *node, context: written.context, name, is_key: false })
    }

    /// An operation cannot move into a section, since its path and its servers are part of it.
    pub(super) fn write_operation_link(
        &mut self,
        map: Node,
        written: Written<'a>,
        slot: Slot,
    ) -> Result<(), String> {
        let Some(&Link::Value { node: target, .. }) = self.graph.link(map, written) else {
            return self.write_reference(map, written, slot);
        };
        self.references += 1;
        // Two paths may share one file, so only the pointer as written tells which is meant.
        let fragment = Parts::of(written.text).fragment;
        if self.graph.start_of(map, written) == Some(self.root) && fragment.starts_with('/') {
            return self.output.set(slot, Content::Text(format!("#{fragment}").into()));
        }
        let outside = self.seen_from_root(map, written.text);
        self.output.charge(outside.len())?;
        self.operation_links.push(OperationLink { slot, target, outside });
        Ok(())
    }

    pub(super) fn settle_operation_links(&mut self) -> Result<(), String> {
        for OperationLink { slot, target, outside } in std::mem::take(&mut self.operation_links) {
            let content = match self.homes.get(&(target, Context::One(Object::Operation))) {
                Some(&home) => Content::PointerTo(home),
                None => {
                    self.external.insert(outside.clone());
                    Content::Text(outside.into())
                }
            };
            self.output.set(slot, content)?;
        }
        Ok(())
    }

    /// Keeps what a component's bare name means, in a mapping or as a security requirement's key.
    /// The root's components come first, as OpenAPI recommends, and then those of the name's own file.
    pub(super) fn keep_name(
        &mut self,
        map: Node,
        name: &'a str,
        slot: Slot,
        object: Object,
    ) -> Result<(), String> {
        let context = Context::One(object);
        let Some(section) = self.dialect.section(context) else { return Ok(()) };
        if self.graph.named(self.root, section, name).is_some() {
            return Ok(());
        }
        let is_key = object == Object::SecurityScheme;
        if let Some(target) = self.graph.named(map.file, section, name) {
            self.references += 1;
            return self.defer(Pending { slot, target, context, name: name.into(), is_key });
        }
        let version = self.graph[map.file].parsed().map(|parsed| parsed.version);
        if is_key && version >= Some(Version::V3_2) {
            return self.write_scheme_uri(map, Written::to(object, name), slot);
        }
        let mut path = String::new();
        section.iter().chain([&name]).for_each(|key| pointer::push(&mut path, key));
        self.keep_dangling(path);
        Ok(())
    }

    fn write_scheme_uri(&mut self, map: Node, uri: Written<'a>, slot: Slot) -> Result<(), String> {
        if let Some(Link::Value { node, pointer }) = self.graph.link(map, uri) {
            let name = name_for(&self.graph[node.file].place, pointer.as_deref());
            let context = uri.context;
            return self.defer(Pending { slot, target: *node, context, name, is_key: true });
        }
        let key = self.leave(map, uri);
        if !key.contains(['/', '#', ':']) {
            self.keep_dangling(format!("/components/securitySchemes/{key}"));
        }
        self.output.rename(slot, key)
    }

    fn defer(&mut self, pending: Pending) -> Result<(), String> {
        self.output.charge(pending.name.len())?;
        self.pending.push_back(pending);
        Ok(())
    }

    /// Points each pending reference at its target, which goes into a section if it has no home.
    pub(super) fn house_pending(&mut self) -> Result<(), String> {
        while let Some(Pending { slot, target, context, name, is_key }) = self.pending.pop_front() {
            let home = self.homes.get(&(target, context)).copied();
            let home = match home.filter(|&home| !is_key || self.is_entry(home, context)) {
                Some(home) => home,
                None => self.house(target, context, &name)?,
            };
            if !is_key {
                self.output.set(slot, Content::PointerTo(home))?;
            } else if self.is_entry(home, context) {
                self.output.rename(slot, self.output.key(home).to_owned())?;
            } else {
                return Err(format!("it has no place for the security scheme {}", quoted(&name)));
            }
        }
        Ok(())
    }

    /// Writes a value into its section, under `name` if that is free.
    pub(super) fn house(
        &mut self,
        target: Node,
        context: Context,
        name: &str,
    ) -> Result<Slot, String> {
        let home = self.sections.add(&mut self.output, context, name)?;
        let depth = self.output.keys_above(home).count();
        self.write(target, Position::new(home, context, depth))?;
        self.homes.insert((target, context), home);
        if context == Context::One(Object::Schema) {
            self.discriminators.note_housed(target, name);
        }
        Ok(home)
    }

    /// The text of a reference that the view cannot satisfy. It is listed if it names another file.
    fn leave(&mut self, map: Node, written: Written<'_>) -> String {
        let Parts { file, fragment } = Parts::of(written.text);
        if map.file == self.root && file.is_empty() {
            if written.usage == Usage::Part {
                self.keep_dangling(percent_decode_str(fragment).decode_utf8_lossy().into());
            }
            return written.text.into();
        }
        let text = self.seen_from_root(map, written.text);
        self.external.insert(text.clone());
        text
    }

    /// A reference in `map`, respelled to name the same thing from the root's place, under no base.
    fn seen_from_root(&self, map: Node, text: &str) -> String {
        let file = Parts::of(text).file;
        let base = self.graph[map.file].parsed().and_then(|parsed| parsed.scopes.base(map.id));
        let route = self.route_to(map.file);
        let is_beside_root = base.is_none() && !route.contains('/') && !file.is_empty();
        if uri::is_absolute(text) || is_beside_root {
            return text.into();
        }
        let base = uri::join(&route, base.filter(|_| !file.is_empty()).unwrap_or_default());
        format!("{}{}", uri::join(&base, file), &text[file.len()..])
    }

    /// The relative reference from the root to a file, or else the file's URL.
    pub(super) fn route_to(&self, file: FileId) -> String {
        if file == self.root {
            return String::new();
        }
        uri::route(&self.graph[self.root].place, &self.graph[file].place)
    }

    /// What points nowhere must go on doing so, so no new component takes a name in it.
    fn keep_dangling(&mut self, fragment: String) {
        for token in fragment.split('/') {
            self.sections.reserve(&pointer::unescape(token));
        }
        self.dangling.insert(fragment);
    }
}

/// Fails if the view has something at a pointer that led nowhere in the tree.
pub(super) fn check_dangling(json: &[u8], dangling: &BTreeSet<String>) -> Result<(), String> {
    if dangling.is_empty() {
        return Ok(());
    }
    let view = Document::parse(json).map_err(|error| format!("as a bundle, {error}"))?;
    let mut pointers = dangling.iter().filter(|fragment| fragment.starts_with('/'));
    match pointers.find(|pointer| view.root().pointer(pointer).is_some()) {
        Some(pointer) => Err(format!(
            "it refers to {}, where it has nothing, and the bundle would put something there",
            quoted(pointer)
        )),
        None => Ok(()),
    }
}

/// The last token of the pointer, or else the file's name. A discriminator without a mapping relies
/// on that name.
fn name_for(place: &str, pointer: Option<&str>) -> String {
    if let Some((_, token)) = pointer.and_then(|pointer| pointer.rsplit_once('/')) {
        return pointer::unescape(&percent_decode_str(token).decode_utf8_lossy()).into_owned();
    }
    let path = place.split('?').next().unwrap_or_default();
    let name = path.rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned()
}
