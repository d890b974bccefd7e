//! One document out of a crawled tree.
//!
//! The root is copied as it stands. What may be shared, such as a schema, moves into its section and
//! stays a `$ref`. Anything else takes its reference's place, and a later use points to that copy
//! wherever a `$ref` is allowed. Where the view cannot mean what the tree means, there is none.

mod discriminators;
mod examples;
mod identifiers;
mod references;
mod sections;
mod servers;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use npamp_model::Bundled;
use npamp_value::{Document, Kind, Value};

use self::discriminators::Discriminators;
use self::examples::Inlined;
use self::references::{OperationLink, Pending};
use self::sections::{Dialect, Sections};
use self::servers::Server;
use crate::context::{self, Context, Object, Version};
use crate::graph::{FileId, Graph, Link, Node};
use crate::output::{Content, Output, Slot};
use crate::reference::Usage;
use crate::warnings::quoted;

pub(crate) fn of(graph: &Graph, root: FileId) -> Result<Bundled, String> {
    let no_description = || format!("{} is no OpenAPI description", quoted(&graph[root].place));
    let top = graph.root(root).ok_or_else(no_description)?;
    let version = graph[root].parsed().ok_or_else(no_description)?.version;
    let mut bundler = Bundler::new(graph, root, version);
    bundler.write(top, Position::new(Output::ROOT, Context::One(Object::Root), 0))?;
    if bundler.output.members(Output::ROOT).is_none() {
        return Err(no_description());
    }
    bundler.house_with_heirs()?;
    bundler.map_renamed_schemas()?;
    bundler.settle_operation_links()?;
    bundler.anchor_servers()?;

    let json = bundler.output.into_json()?;
    references::check_dangling(&json, &bundler.dangling)?;
    Ok(Bundled::new(json, bundler.external.into_iter().collect()))
}

struct Bundler<'a> {
    graph: &'a Graph,
    root: FileId,
    version: Version,
    dialect: Dialect,
    /// How many schemas of the tree have each `$dynamicAnchor`.
    dynamic_anchors: HashMap<&'a str, usize>,

    output: Output<'a>,
    sections: Sections,
    /// The collections that stand in the output, perhaps merged with the siblings of a `$ref`.
    written: HashSet<(Node, Context)>,
    /// Where each stands unmerged, so that a pointer may name it.
    homes: HashMap<(Node, Context), Slot>,
    /// How many references the output has so far.
    references: usize,
    /// The `$id`s and the anchors that the output has.
    ids: HashSet<&'a str>,
    anchors: HashSet<&'a str>,

    // What is settled once the root is written.
    pending: VecDeque<Pending>,
    discriminators: Discriminators,
    operation_links: Vec<OperationLink>,
    servers: Vec<Server>,
    /// The decoded fragments that point nowhere in the root.
    dangling: BTreeSet<String>,
    external: BTreeSet<String>,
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
    /// Whether the siblings of a `$ref` are merged into it.
    is_merged: bool,
}

impl Position {
    fn new(slot: Slot, context: Context, depth: usize) -> Self {
        Self { slot, context, depth, in_extension: false, copies: 0, is_merged: false }
    }
}

impl<'a> Bundler<'a> {
    fn new(graph: &'a Graph, root: FileId, version: Version) -> Self {
        let dialect = if version == Version::Swagger { Dialect::Swagger } else { Dialect::OpenApi };
        let inputs = graph.files().iter().flat_map(|file| &file.octets);
        let mut discriminators = Discriminators::default();
        if let Some(section) = dialect.section(Context::One(Object::Schema)) {
            discriminators.note_components(graph, section);
        }
        let mut dynamic_anchors = HashMap::new();
        let parts = graph.files().iter().filter(|file| file.is_part).filter_map(|it| it.parsed());
        for name in parts.flat_map(|parsed| parsed.scopes.dynamic_anchors()) {
            *dynamic_anchors.entry(name).or_default() += 1;
        }
        Self {
            graph,
            root,
            version,
            dialect,
            dynamic_anchors,
            output: Output::new(inputs.map(|octets| octets.len()).sum()),
            sections: Sections::new(dialect),
            written: HashSet::new(),
            homes: HashMap::new(),
            references: 0,
            ids: HashSet::new(),
            anchors: HashSet::new(),
            pending: VecDeque::new(),
            discriminators,
            operation_links: Vec::new(),
            servers: Vec::new(),
            dangling: BTreeSet::new(),
            external: BTreeSet::new(),
        }
    }

    fn write(&mut self, node: Node, mut at: Position) -> Result<(), String> {
        let graph = self.graph;
        if !graph.value(node).is_collection() {
            return self.output.set(at.slot, Content::of_scalar(graph.value(node)));
        }
        if at.depth >= Document::MAX_DEPTH {
            return Err(format!("the bundle passes the limit of {} levels", Document::MAX_DEPTH));
        }
        // A pointer into the root, as into an extension, says what stands there.
        if at.context == Context::Unknown && node.file == self.root {
            let mut known = graph[node.file].contexts_of(node.id);
            at.context = known.find(|&it| it != Context::LITERAL).unwrap_or(at.context);
        }
        if at.copies > 0
            && self.may_point(at)
            && let Some(&home) = self.homes.get(&(node, at.context))
        {
            self.references += 1;
            let reference = self.output.add(at.slot, "$ref".into())?;
            return self.output.set(reference, Content::PointerTo(home));
        }

        // The map, then each target that takes the place of the `$ref` before it.
        let mut layers = vec![node];
        let mut last = node;
        at.is_merged = false;
        loop {
            self.written.insert((last, at.context));
            if !at.is_merged {
                self.homes.entry((last, at.context)).or_insert(at.slot);
            }
            at.is_merged |= graph.value(last).members().len() > 1;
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
            let inlines = self.inlines(target, at) || self.has_stray_siblings(last, at);
            if is_internal || layers.len() == MAX_LAYERS || !inlines {
                break;
            }
            self.output.charge(STEP_COST)?;
            at.copies += usize::from(self.is_repeat(target, at.context));
            layers.push(target);
            last = target;
        }

        if graph.value(last).kind() == Kind::List {
            return self.write_items(last, at);
        }
        let references = self.references;
        at.is_merged =
            layers[..layers.len() - 1].iter().any(|&it| graph.value(it).members().len() > 1);
        self.write_members(&layers, 0, at)?;
        // Our references start from the document, and under an `$id` they would start from there.
        let has_id =
            |&layer: &Node| graph.value(layer).get("$id").and_then(Value::as_str).is_some();
        if self.references > references
            && at.context != Context::LITERAL
            && layers.iter().any(has_id)
        {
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
                self.output.charge(STEP_COST)?;
                continue;
            }
            self.write_member(map, key, member, at)?;
        }
        Ok(())
    }

    /// Adds a member of `map` to the map at `at`.
    fn write_member(
        &mut self,
        map: Node,
        key: &'a str,
        member: Value<'a>,
        at: Position,
    ) -> Result<(), String> {
        if member.as_str().is_some_and(|text| self.drops(map, key, text, at.context)) {
            return Ok(());
        }
        if at.context == Context::One(Object::Schema) {
            self.check_static(map, key, member)?;
        }
        let reference = self.reference(map, key, member, at.context);
        if let Some(written) = reference.filter(|written| written.usage == Usage::Octets)
            && let Some(Inlined { key, content }) = self.inlined_example(map, written, at)
        {
            let slot = self.output.add(at.slot, key.into())?;
            return self.output.set(slot, content);
        }
        let slot = self.output.add(at.slot, key.into())?;
        match reference {
            Some(written) if key == "operationRef" => {
                return self.write_operation_link(map, written, slot);
            }
            Some(written) => return self.write_reference(map, written, slot),
            None => {}
        }

        let context = at.context.member(key, member);
        let is_extension = context == Context::Unknown && context::is_extension(key);
        let in_extension = at.in_extension || is_extension;
        let inner = Position { slot, context, depth: at.depth + 1, in_extension, ..at };
        self.write(map.at(member), inner)?;

        match (at.context, key, member.as_str()) {
            (Context::One(Object::Server), "url", _) => {
                self.servers.push(Server { slot: at.slot, file: map.file });
            }
            (Context::One(Object::Schema), "discriminator", _) => {
                // It may gain a mapping, whose pointers no `$id` must capture.
                self.references += 1;
                self.discriminators.note(map, slot);
            }
            (Context::One(Object::SecurityRequirement), _, None) => {
                self.keep_name(map, key, slot, Object::SecurityScheme)?;
            }
            (_, _, Some(name)) if context == Context::One(Object::SchemaName) => {
                self.keep_name(map, name, slot, Object::Schema)?;
            }
            _ => {}
        }
        Ok(())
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

    /// Whether `target` takes the place of a reference to it.
    fn inlines(&self, target: Node, at: Position) -> bool {
        if !self.may_point(at) {
            return true;
        }
        if self.is_repeat(target, at.context) {
            return false;
        }
        // `Pet: {$ref: pet.yaml}` in a section gives the target its name. Readers differ on
        // the siblings of such a `$ref`, so each reader gets them as they were, and not merged.
        self.dialect.section(at.context).is_none()
            || self.is_entry(at.slot, at.context) && !at.is_merged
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
            (Dialect::Swagger, _) if self.is_entry(at.slot, at.context) => false,
            _ => self.dialect.section(at.context).is_some(),
        }
    }

    /// Whether a slot is directly in the section for its context.
    fn is_entry(&self, slot: Slot, context: Context) -> bool {
        let Some(path) = self.dialect.section(context) else { return false };
        self.output.keys_above(slot).skip(1).eq(path.iter().rev().copied())
    }
}

const MAX_NESTED_COPIES: usize = 3;
/// The longest chain of references that is merged into one value. A longer one stays a `$ref`.
const MAX_LAYERS: usize = 8;
/// What work that writes nothing is charged, so that the size limit bounds the time too.
const STEP_COST: usize = 16;
