//! One document out of a crawled tree.
//!
//! The root is copied as it stands. What may be shared, such as a schema, moves into its section and
//! stays a `$ref`. Anything else takes its reference's place, and a later use points to that copy
//! wherever a `$ref` is allowed.

mod sections;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use npamp_cc_doc::Bundled;
use npamp_value::{Document, Kind, Value, pointer};
use percent_encoding::percent_decode_str;

use self::sections::{Dialect, Sections};
use crate::context::{self, Context, Object};
use crate::graph::{FileId, Graph, Link, Node};
use crate::output::{Content, Output, Slot};
use crate::reference::Written;
use crate::uri::Parts;
use crate::warnings::quoted;

pub(crate) fn of(graph: &Graph, root: FileId) -> Result<Bundled, String> {
    let no_description = || format!("{} is no OpenAPI description", quoted(&graph[root].place));
    let top = graph.root(root).ok_or_else(no_description)?;
    let dialect = match context::version(graph.value(top)) {
        Some(version) if version.starts_with('2') => Dialect::Swagger,
        _ => Dialect::OpenApi,
    };
    let input_len = graph.files().iter().flat_map(|file| &file.octets).map(|octets| octets.len());
    let mut bundler = Bundler {
        graph,
        root,
        top: graph.value(top),
        dialect,
        output: Output::new(input_len.sum()),
        sections: Sections::new(dialect),
        written: HashSet::new(),
        homes: HashMap::new(),
        pending: VecDeque::new(),
        rewritten: 0,
        external: BTreeSet::new(),
    };
    bundler.write(top, Position::new(Output::ROOT, Context::One(Object::Root), 0))?;
    if bundler.output.members(Output::ROOT).is_none() {
        return Err(no_description());
    }
    bundler.house_pending()?;
    let external = bundler.external.into_iter().collect();
    Ok(Bundled::new(bundler.output.into_json()?, external))
}

struct Bundler<'a> {
    graph: &'a Graph,
    root: FileId,
    /// The root's outermost value.
    top: Value<'a>,
    dialect: Dialect,
    output: Output<'a>,
    sections: Sections,
    /// The collections that stand in the output, perhaps merged with the siblings of a `$ref`.
    written: HashSet<(Node, Context)>,
    /// Where each stands unmerged, so that a pointer may name it.
    homes: HashMap<(Node, Context), Slot>,
    pending: VecDeque<Pending>,
    /// How many references have become pointers so far.
    rewritten: usize,
    external: BTreeSet<String>,
}

/// A reference whose target may have no home yet.
struct Pending {
    slot: Slot,
    target: Node,
    context: Context,
    name: String,
}

/// Where a value is about to be written.
#[derive(Clone, Copy)]
struct Position {
    slot: Slot,
    context: Context,
    depth: usize,
    in_extension: bool,
    /// The number of second copies that it is inside.
    copies: usize,
}

impl Position {
    fn new(slot: Slot, context: Context, depth: usize) -> Self {
        Self { slot, context, depth, in_extension: false, copies: 0 }
    }
}

impl<'a> Bundler<'a> {
    fn write(&mut self, node: Node, mut at: Position) -> Result<(), String> {
        let graph = self.graph;
        if !graph.value(node).is_collection() {
            return self.output.set(at.slot, Content::of_scalar(graph.value(node)));
        }
        if at.depth >= Document::MAX_DEPTH {
            return Err(format!("the bundle passes the limit of {} levels", Document::MAX_DEPTH));
        }
        if at.copies > 0
            && self.may_point(at)
            && let Some(&home) = self.homes.get(&(node, at.context))
        {
            self.rewritten += 1;
            let reference = self.output.add(at.slot, "$ref".into())?;
            return self.output.set(reference, Content::PointerTo(home));
        }

        // The map, then each target that takes the place of the `$ref` before it.
        let mut layers = vec![node];
        let mut last = node;
        let mut is_merged = false;
        loop {
            self.written.insert((last, at.context));
            if !is_merged {
                self.homes.entry((last, at.context)).or_insert(at.slot);
            }
            is_merged |= graph.value(last).members().len() > 1;
            let target = match graph.link_of(last) {
                Some(&Link::Leaf(file)) => match graph[file].text() {
                    Some(text) => return self.output.set(at.slot, Content::Text(text.into())),
                    None => break,
                },
                Some(&Link::Value { node, .. }) => node,
                None => break,
            };
            if !graph.value(target).is_collection() {
                return self.write(target, at);
            }
            let is_internal = last.file == self.root && target.file == self.root;
            let inlines = self.inlines(target, at, is_merged) || self.has_stray_siblings(last, at);
            if is_internal || layers.len() == MAX_LAYERS || !inlines {
                break;
            }
            self.output.charge(LAYER_COST)?;
            at.copies += usize::from(self.is_repeat(target, at.context));
            layers.push(target);
            last = target;
        }

        if graph.value(last).kind() == Kind::List {
            return self.write_items(last, at);
        }
        let rewritten = self.rewritten;
        self.write_members(&layers, 0, at)?;
        // Our pointers start from the document, and under an `$id` they would start from there.
        let has_id =
            |&layer: &Node| graph.value(layer).get("$id").and_then(Value::as_str).is_some();
        if self.rewritten > rewritten && layers.iter().any(has_id) {
            self.output.remove(at.slot, "$id");
        }
        Ok(())
    }

    fn write_items(&mut self, list: Node, at: Position) -> Result<(), String> {
        self.output.set(at.slot, Content::List(Vec::new()))?;
        for (index, item) in self.graph.value(list).items().enumerate() {
            let slot = self.output.add(at.slot, index.to_string().into())?;
            let inner = Position { slot, context: at.context.item(), depth: at.depth + 1, ..at };
            self.write(list.at(item), inner)?;
        }
        Ok(())
    }

    /// Writes one layer, with the next in place of its `$ref`. An earlier layer's member wins.
    fn write_members(&mut self, layers: &[Node], index: usize, at: Position) -> Result<(), String> {
        let graph = self.graph;
        let map = layers[index];
        for (key, member) in graph.value(map).unique_members() {
            if key == "$ref" && index + 1 < layers.len() {
                self.write_members(layers, index + 1, at)?;
                continue;
            }
            let overrides = |&layer: &Node| graph.value(layer).get(key).is_some();
            if key != "$ref" && layers[..index].iter().any(overrides) {
                self.output.charge(LAYER_COST)?;
                continue;
            }
            let slot = self.output.add(at.slot, key.into())?;
            if let Some(written) = self.reference(map, key, member, at.context) {
                self.write_reference(map, written, slot)?;
                continue;
            }
            let context = at.context.member(key, member);
            let is_extension = context == Context::Unknown && context::is_extension(key);
            let in_extension = at.in_extension || is_extension;
            let inner = Position { slot, context, depth: at.depth + 1, in_extension, ..at };
            self.write(map.at(member), inner)?;
            // As in `$ref: {$ref: url.txt}`, inlined text may be a reference that no crawl has seen.
            if member.is_collection()
                && at.context != Context::LITERAL
                && let Some(text) = self.output.text(slot)
                && Written::with_text(at.context, key, member, text, self.top).is_some()
            {
                self.external.insert(text.into());
            }
        }
        Ok(())
    }

    /// The reference that a member is. In data there is one only if the crawl followed it.
    fn reference(
        &self,
        map: Node,
        key: &str,
        member: Value<'a>,
        context: Context,
    ) -> Option<Written<'a>> {
        let written = Written::of(context, key, member, self.top)?;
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

    fn write_reference(
        &mut self,
        map: Node,
        written: Written<'a>,
        slot: Slot,
    ) -> Result<(), String> {
        let Written { text, context, .. } = written;
        let Some(Link::Value { node, pointer }) = self.graph.link(map, written) else {
            // One that points nowhere in the root still does so, and names no other file.
            if map.file != self.root || !Parts::of(text).file.is_empty() {
                self.external.insert(text.into());
            }
            return self.output.set(slot, Content::Text(text.into()));
        };
        self.rewritten += 1;
        if let Some(pointer) = pointer.as_ref().filter(|_| node.file == self.root) {
            return self.output.set(slot, Content::Text(format!("#{pointer}").into()));
        }
        let name = name_for(&self.graph[node.file].place, pointer.as_deref());
        self.output.charge(name.len())?;
        self.pending.push_back(Pending { slot, target: *node, context, name });
        Ok(())
    }

    /// Points each pending reference at its target, which goes into a section if it has no home.
    fn house_pending(&mut self) -> Result<(), String> {
        while let Some(Pending { slot, target, context, name }) = self.pending.pop_front() {
            let home = match self.homes.get(&(target, context)) {
                Some(&home) => home,
                None => {
                    let home = self.sections.add(&mut self.output, context, &name)?;
                    let depth = self.output.keys_above(home).count();
                    self.write(target, Position::new(home, context, depth))?;
                    self.homes.insert((target, context), home);
                    home
                }
            };
            self.output.set(slot, Content::PointerTo(home))?;
        }
        Ok(())
    }

    /// Whether `target` takes the place of a reference to it.
    fn inlines(&self, target: Node, at: Position, has_siblings: bool) -> bool {
        if !self.may_point(at) {
            return true;
        }
        if self.is_repeat(target, at.context) {
            return false;
        }
        // `Pet: {$ref: pet.yaml}` in a section gives the target its name. Beside a schema's `$ref`,
        // siblings apply as well as the target, so the two are not merged.
        self.dialect.section(at.context).is_none() || self.is_entry(at) && !has_siblings
    }

    /// Whether a Reference Object has members that it may not have, such as `required`. Validators
    /// refuse those, so they go into a copy of the target.
    fn has_stray_siblings(&self, reference: Node, at: Position) -> bool {
        let is_reference_object = at.context != Context::One(Object::Schema)
            && self.dialect.section(at.context).is_some();
        let is_allowed = |key: &str| match self.dialect {
            Dialect::Swagger => key == "$ref",
            Dialect::OpenApi => matches!(key, "$ref" | "summary" | "description"),
        };
        is_reference_object
            && at.copies < MAX_NESTED_COPIES
            && !self.graph.value(reference).members().all(|(key, _)| is_allowed(key))
    }

    fn is_repeat(&self, target: Node, context: Context) -> bool {
        target.file == self.root || self.written.contains(&(target, context))
    }

    /// Whether a `$ref` may stand here. Where none may, it still does once copies nest, since that
    /// is a cycle or would multiply.
    fn may_point(&self, at: Position) -> bool {
        if at.in_extension || at.copies >= MAX_NESTED_COPIES {
            return true;
        }
        match (self.dialect, at.context) {
            (_, Context::One(Object::PathItem | Object::Schema)) => true,
            // Swagger's sections of parameters and responses take no `$ref`.
            (Dialect::Swagger, _) if self.is_entry(at) => false,
            _ => self.dialect.section(at.context).is_some(),
        }
    }

    fn is_entry(&self, at: Position) -> bool {
        let Some(path) = self.dialect.section(at.context) else { return false };
        self.output.keys_above(at.slot).skip(1).eq(path.iter().rev().copied())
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

const MAX_NESTED_COPIES: usize = 3;
/// The longest chain of references that is merged into one value. A longer one stays a `$ref`.
const MAX_LAYERS: usize = 8;
/// What work that writes nothing is charged, so that the size limit bounds the time too.
const LAYER_COST: usize = 16;
