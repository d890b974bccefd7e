//! Values that stand elsewhere now. Each gets an entry that says so, and is compared with what it was.

use std::collections::{BTreeMap, HashMap, HashSet};

use npamp_model::{Class, Naming};
use npamp_value::Value;

use super::Walk;
use crate::budget::Result;
use crate::cursor::Cursor;
use crate::files::Node;
use crate::moves::Origin;
use crate::survey::Target;
use crate::{Change, Json};

/// An old value that is not gone if something new turns out to be it.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Departure {
    Operation(Node),
    Component(Node),
}

impl Departure {
    pub(super) fn of(old: &Cursor<'_>, class: Class) -> Option<Self> {
        if old.naming() == Some(Naming::Operation) {
            return Some(Self::Operation(old.node()));
        }
        (is_component(old) && class == Class::Removal).then(|| Self::Component(old.node()))
    }
}

/// The parameters of one path that have their entries already, by their pointers.
#[derive(Default)]
pub(super) struct Relocated {
    pub(super) old: HashSet<String>,
    pub(super) new: HashSet<String>,
}

impl Walk<'_> {
    /// Deals with a new value if it has come from elsewhere, and says so.
    pub(super) fn arrived(&mut self, new: &Cursor<'_>) -> Result<bool> {
        if !self.relocated.new.is_empty() && self.relocated.new.contains(&new.pointer()) {
            return Ok(true);
        }
        if self.behind.is_in_job() {
            return Ok(false);
        }
        let moves = self.moves;
        if let Some(moved) = moves.operations.get(&new.node())
            && new.naming() == Some(Naming::Operation)
        {
            self.successions.insert(Departure::Operation(moved.origin.node));
            self.push_move(new, Class::Capability, [&moved.old_name, &moved.new_name])?;
            return self.with_origin(&moved.origin, new).map(|()| true);
        }
        if let Some(origin) = moves.targets.get(&Target::Value(new.node()))
            && means_nothing_unless_referred_to(new)
        {
            self.successions.insert(Departure::Component(origin.node));
            self.moved_target(origin, new)?;
            return Ok(true);
        }
        // It only keeps what has moved, as a file of definitions does.
        if moves.holders.contains(&new.node()) && is_guessed(new) && new.class() == Class::Other {
            self.new.children(new).try_for_each(|child| self.added(&child))?;
            return Ok(true);
        }
        Ok(false)
    }

    fn moved_target(&mut self, origin: &Origin, new: &Cursor<'_>) -> Result {
        let from = place(self.old.files[origin.node.file].path, &origin.pointer);
        let to = place(self.new.files[new.file].path, &new.pointer());
        self.push_move(new, Class::Other, [&from, &to])?;
        self.with_origin(origin, new)
    }

    fn with_origin(&mut self, origin: &Origin, new: &Cursor<'_>) -> Result {
        self.behind.pair_up(origin.node, new.node());
        self.values(&self.old.like(new, origin), new)
    }

    pub(super) fn push_move(
        &mut self,
        new: &Cursor<'_>,
        class: Class,
        [from, to]: [&str; 2],
    ) -> Result {
        self.budget.spend(from.len() + to.len())?;
        let change = self.new.change_at(new, class)?.noted(Change::MOVED);
        self.push(Change { old: Some(Json::string(from)), new: Some(Json::string(to)), ..change })
    }

    /// By a new key of a map of paths, the old key of the same path: one with the same route, the
    /// same reference or an operation of the same id.
    pub(super) fn renamed_paths<'a>(
        &self,
        old: &'a Cursor<'a>,
        new: &'a Cursor<'a>,
    ) -> Result<HashMap<&'a str, &'a str>> {
        let mut renamed = HashMap::new();
        let of_paths =
            new.shapes().find(|it| it.each.is_some_and(|it| it.naming == Some(Naming::Path)));
        let Some(route) = of_paths.and_then(|shape| shape.contest) else { return Ok(renamed) };
        let marks = |map: &'a Cursor<'a>, other: &Cursor<'_>| -> Result<Vec<(Mark<'a>, &'a str)>> {
            let mut marks = Vec::new();
            for (key, item) in
                map.value.unique_members().filter(|(key, _)| other.value.get(key).is_none())
            {
                let path = map.member(key, item);
                // A path that leaves its server is a destination, whatever it was before.
                if path.naming() == Some(Naming::Path) && path.class() == Class::Capability {
                    self.budget.keep(key.len())?;
                    self.budget.align(item.members().len())?;
                    marks.extend(Mark::all(route(key), item).map(|mark| (mark, key)));
                }
            }
            Ok(marks)
        };

        let gone: HashMap<_, _> = marks(old, new)?.into_iter().collect();
        let mut taken = HashSet::new();
        for (mark, key) in marks(new, old)? {
            if let Some(&earlier) = gone.get(&mark)
                && !renamed.contains_key(key)
                && taken.insert(earlier)
            {
                renamed.insert(key, earlier);
            }
        }
        Ok(renamed)
    }

    /// Compares the parameters that have moved between a path and its operations.
    pub(super) fn relocate_parameters(
        &mut self,
        old: &Cursor<'_>,
        new: &Cursor<'_>,
    ) -> Result<Relocated> {
        let mut relocated = Relocated::default();
        let (old_shared, new_shared) = (self.parameters(old)?, self.parameters(new)?);
        let has_more_operations = |path: &Cursor<'_>| {
            ["$ref", "additionalOperations"].iter().any(|key| path.value.get(key).is_some())
        };
        if old_shared.keys().eq(new_shared.keys())
            || [old, new].into_iter().any(has_more_operations)
        {
            return Ok(relocated);
        }
        let mut operations = 0;
        let mut raised: HashMap<String, usize> = HashMap::new();
        let mut lowered: HashMap<String, usize> = HashMap::new();
        for (key, value) in new.value.unique_members() {
            let new_operation = self.new.member(new, key, value);
            let is_operation = new_operation.naming() == Some(Naming::Operation);
            operations += usize::from(is_operation);
            let Some(value) = old.value.get(key).filter(|_| is_operation) else { continue };
            let old_operation = self.old.member(old, key, value);
            let (old_own, new_own) =
                (self.parameters(&old_operation)?, self.parameters(&new_operation)?);

            for [from, to] in crossing([&old_own, &new_own], [&old_shared, &new_shared]) {
                let [from, to] = self.parameter([&old_operation, new], [from, to])?;
                relocated.old.insert(from);
                *raised.entry(to).or_default() += 1;
            }
            for [from, to] in crossing([&old_shared, &new_shared], [&old_own, &new_own]) {
                let [from, to] = self.parameter([old, &new_operation], [from, to])?;
                *lowered.entry(from).or_default() += 1;
                relocated.new.insert(to);
            }
        }
        // For any other operation, the path's parameter is new or gone after all.
        let of_all = |(pointer, count)| (count == operations).then_some(pointer);
        relocated.new.extend(raised.into_iter().filter_map(of_all));
        relocated.old.extend(lowered.into_iter().filter_map(of_all));
        Ok(relocated)
    }

    /// Compares a parameter of an old holder with one of a new one, and gives their pointers.
    fn parameter(
        &mut self,
        holders: [&Cursor<'_>; 2],
        items: [Item<'_>; 2],
    ) -> Result<[String; 2]> {
        let old_list = self.old.member(holders[0], PARAMETERS, items[0].list);
        let new_list = self.new.member(holders[1], PARAMETERS, items[1].list);
        let old = self.old.item(&old_list, items[0].index, items[0].value);
        let new = self.new.item(&new_list, items[1].index, items[1].value);
        let names = holders.map(|holder| holder.owner.as_ref().map_or("", |owner| &owner.name));
        self.push_move(&new, Class::Other, names)?;
        self.values(&old, &new)?;
        let pointers = [old.pointer(), new.pointer()];
        self.budget.keep(pointers.iter().map(String::len).sum())?;
        Ok(pointers)
    }

    /// None, if two of them are one parameter, since readers differ on which counts.
    fn parameters<'a>(&self, holder: &Cursor<'a>) -> Result<Parameters<'a>> {
        let mut parameters = Parameters::new();
        let Some(list) = holder.value.get(PARAMETERS) else { return Ok(parameters) };
        for (index, value) in list.items().enumerate() {
            let identity = ["$ref", "name", "in"].map(|member| value.get(member)?.text());
            self.budget.visit(identity.iter().flatten().map(|text| text.len()).sum())?;
            if parameters.insert(identity, Item { list, index, value }).is_some() {
                return Ok(Parameters::new());
            }
        }
        Ok(parameters)
    }
}

type Parameters<'a> = BTreeMap<[Option<&'a str>; 3], Item<'a>>;

#[derive(Clone, Copy)]
struct Item<'a> {
    list: Value<'a>,
    index: usize,
    value: Value<'a>,
}

/// The parameters that have left one level and are new at another. Each level is given as old and new.
fn crossing<'a>(from: [&Parameters<'a>; 2], to: [&Parameters<'a>; 2]) -> Vec<[Item<'a>; 2]> {
    let left =
        from[0].iter().filter(|(it, _)| !from[1].contains_key(*it) && !to[0].contains_key(*it));
    left.filter_map(|(identity, item)| Some([*item, *to[1].get(identity)?])).collect()
}

/// Something by which a path is known under another key.
#[derive(Eq, Hash, PartialEq)]
enum Mark<'a> {
    Route(String),
    Reference(&'a str),
    OperationId(&'a str),
}

impl<'a> Mark<'a> {
    fn all(route: String, item: Value<'a>) -> impl Iterator<Item = Self> {
        let reference = item.get("$ref").and_then(Value::text).map(Self::Reference);
        let ids = item.members().filter_map(|(_, operation)| operation.get("operationId")?.text());
        [Self::Route(route)].into_iter().chain(reference).chain(ids.map(Self::OperationId))
    }
}

fn is_component(cursor: &Cursor<'_>) -> bool {
    matches!(cursor.parent().and_then(Cursor::naming), Some(Naming::Components(_)))
}

fn is_guessed(cursor: &Cursor<'_>) -> bool {
    cursor.readings.iter().all(|reading| reading.is_guess)
}

/// A server, a path or a security scheme counts where it stands, so it is new wherever it came from.
fn means_nothing_unless_referred_to(new: &Cursor<'_>) -> bool {
    let Some(parent) = new.parent() else { return true };
    new.class() != Class::Destination && (is_component(new) || is_guessed(parent))
}

pub(crate) fn place(path: &str, pointer: &str) -> String {
    if pointer.is_empty() { path.into() } else { format!("{path}#{pointer}") }
}

const PARAMETERS: &str = "parameters";
