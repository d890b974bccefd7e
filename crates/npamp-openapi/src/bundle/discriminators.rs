//! Keeping the values of a discriminator that has no mapping for them.
//!
//! Such a value is a schema's name. Where the view gives a schema another name, the discriminator
//! gains a mapping from the old one.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Bundler, STEP_COST};
use crate::context::{Context, Object};
use crate::graph::{FileId, Graph, Node};
use crate::output::{Content, Slot};
use crate::warnings::quoted;

#[derive(Default)]
pub(super) struct Discriminators {
    written: Vec<Discriminator>,
    names: Vec<Named>,
    /// Each named schema's position in `names`.
    positions: HashMap<Node, usize>,
}

#[derive(Clone, Copy)]
struct Discriminator {
    /// The schema that has it.
    holder: Node,
    slot: Slot,
}

/// A schema, and the name that it has in the tree.
#[derive(Clone)]
struct Named {
    node: Node,
    name: String,
    /// Otherwise its name is only its file's or its pointer's, as bundlers have it.
    is_component: bool,
}

/// For each schema, the named ones that extend it or are it, by their positions.
type Heirs = HashMap<Node, Vec<usize>>;

impl Discriminators {
    pub(super) fn note(&mut self, holder: Node, slot: Slot) {
        self.written.push(Discriminator { holder, slot });
    }

    pub(super) fn note_housed(&mut self, node: Node, name: &str) {
        self.name(Named { node, name: name.into(), is_component: false });
    }

    /// Notes the schemas in the section of every file, in an order that no answer changes.
    pub(super) fn note_components(&mut self, graph: &Graph, section: &[&str]) {
        let mut files: Vec<FileId> = graph.ids().filter(|&file| graph[file].is_part).collect();
        files.sort_by_key(|&file| &graph[file].place);
        for section in files.into_iter().filter_map(|file| graph.section(file, section)) {
            for (name, schema) in graph.value(section).unique_members() {
                let node = section.at(schema);
                self.name(Named { node, name: name.into(), is_component: true });
            }
        }
    }

    fn name(&mut self, named: Named) {
        self.positions.entry(named.node).or_insert_with(|| {
            self.names.push(named);
            self.names.len() - 1
        });
    }
}

impl Bundler<'_> {
    /// Houses all that is pending, and the schemas that only a discriminator beside them selects.
    pub(super) fn house_with_heirs(&mut self) -> Result<(), String> {
        self.house_pending()?;
        if self.discriminators.written.is_empty() {
            return Ok(());
        }
        let heirs = self.heirs()?;
        let mut next = 0;
        while let Some(&Discriminator { holder, .. }) = self.discriminators.written.get(next) {
            next += 1;
            for Named { node, name, .. } in self.choices(holder, &heirs)? {
                if node.file == holder.file && !self.homes.contains_key(&(node, SCHEMA)) {
                    self.house(node, SCHEMA, &name)?;
                }
            }
            self.house_pending()?;
        }
        Ok(())
    }

    pub(super) fn map_renamed_schemas(&mut self) -> Result<(), String> {
        if self.discriminators.written.is_empty() {
            return Ok(());
        }
        let heirs = self.heirs()?;
        for discriminator in std::mem::take(&mut self.discriminators.written) {
            let renamed = self.renamed_choices(discriminator, &heirs)?;
            let Some(first) = renamed.keys().next() else { continue };
            let mapping = self.open_mapping(discriminator.slot)?.ok_or_else(|| {
                format!(
                    "the bundle would rename the schema {}, and the discriminator that selects it \
                     by that name can have no mapping",
                    quoted(first)
                )
            })?;
            for (name, home) in renamed {
                let entry = self.output.add(mapping, name.into())?;
                self.output.set(entry, Content::PointerTo(home))?;
            }
        }
        Ok(())
    }

    /// The values that would no longer select their schemas, with the homes of those.
    fn renamed_choices(
        &mut self,
        discriminator: Discriminator,
        heirs: &Heirs,
    ) -> Result<BTreeMap<String, Slot>, String> {
        let choices = self.choices(discriminator.holder, heirs)?;
        let output = &self.output;
        let mapping = output.member(discriminator.slot, "mapping");
        let entries = mapping.and_then(|mapping| output.members(mapping)).unwrap_or_default();
        let mapped: HashSet<Slot> = entries.iter().filter_map(|&it| output.pointee(it)).collect();
        // An explicit value wins, and then a name in the root.
        let mut settled: HashSet<&str> = entries.iter().map(|&entry| output.key(entry)).collect();
        let in_root = |named: &&Named| named.is_component && named.node.file == self.root;
        settled.extend(choices.iter().filter(in_root).map(|named| named.name.as_str()));

        let mut homes = BTreeMap::new();
        for Named { node, name, is_component } in &choices {
            let Some(&home) = self.homes.get(&(*node, SCHEMA)) else { continue };
            if settled.contains(name.as_str()) || !is_component && mapped.contains(&home) {
                continue;
            }
            if homes.insert(name.clone(), home).is_some_and(|other| other != home) {
                return Err(format!(
                    "a discriminator selects two schemas named {}, and needs a mapping for each",
                    quoted(name)
                ));
            }
        }
        homes.retain(|name, home| output.key(*home) != name || !self.is_entry(*home, SCHEMA));
        Ok(homes)
    }

    /// Swagger's discriminator is a string, and has none.
    fn open_mapping(&mut self, discriminator: Slot) -> Result<Option<Slot>, String> {
        if !self.output.is_plain_map(discriminator) {
            return Ok(None);
        }
        match self.output.member(discriminator, "mapping") {
            Some(mapping) => Ok(self.output.is_plain_map(mapping).then_some(mapping)),
            None => self.output.add(discriminator, "mapping".into()).map(Some),
        }
    }

    /// The named schemas that a discriminator selects from: those it lists, or else its heirs.
    fn choices(&mut self, holder: Node, heirs: &Heirs) -> Result<Vec<Named>, String> {
        let graph = self.graph;
        let Discriminators { names, positions, .. } = &self.discriminators;
        let listed = [items(graph, holder, "oneOf"), items(graph, holder, "anyOf")].concat();
        let name_of = |&item: &Node| graph.chain(item).find_map(|node| positions.get(&node));
        let chosen: Vec<&usize> = match listed.is_empty() {
            true => heirs.get(&holder).into_iter().flatten().collect(),
            false => listed.iter().filter_map(name_of).collect(),
        };
        let choices: Vec<Named> = chosen.into_iter().map(|&at| names[at].clone()).collect();
        let copied: usize = choices.iter().map(|named| STEP_COST + named.name.len()).sum();
        self.output.charge(copied + listed.len() * STEP_COST)?;
        Ok(choices)
    }

    fn heirs(&mut self) -> Result<Heirs, String> {
        let mut heirs = Heirs::new();
        for (position, named) in self.discriminators.names.iter().enumerate() {
            let mut seen = HashSet::new();
            let mut ancestors = vec![named.node];
            while let Some(node) = ancestors.pop() {
                self.output.charge(STEP_COST)?;
                if !seen.insert(node) {
                    continue;
                }
                if self.graph.value(node).get("discriminator").is_some() {
                    heirs.entry(node).or_default().push(position);
                }
                ancestors.extend(self.graph.target_of(node));
                ancestors.extend(items(self.graph, node, "allOf"));
            }
        }
        Ok(heirs)
    }
}

/// The items of a schema's list, which may be behind a `$ref`.
fn items(graph: &Graph, schema: Node, key: &str) -> Vec<Node> {
    let member = graph.value(schema).get(key);
    let Some(list) = member.and_then(|member| graph.chain(schema.at(member)).last()) else {
        return Vec::new();
    };
    graph.value(list).items().map(|item| list.at(item)).collect()
}

const SCHEMA: Context = Context::One(Object::Schema);
