//! What `$id`, `$self` and `$anchor` do to the references in one file (JSON Schema 2020-12 §8.2).
//!
//! The scan does not know what the file stands for, so it errs on the safe side twice. Every `$id`
//! is a base for the references below it, but only one that is surely a schema's spares a question.

use std::collections::{HashMap, HashSet};

use npamp_value::{Id, IdSet, Kind, Value, uri};

use crate::context::{self, Context, Object, Version};
use crate::reference;

#[derive(Default)]
pub(crate) struct Scopes {
    /// The base URI of each map that declares one. It is absolute, or relative to the file.
    bases: HashMap<Id, String>,
    /// For each map below a base that may hold a reference, the map that declares that base.
    enclosing: HashMap<Id, Id>,
    /// By their URIs.
    declared: HashMap<String, Declared>,
    anchors: HashMap<Anchor, Id>,
    dynamic_anchors: HashSet<Anchor>,
}

/// A map that gives itself a URI.
#[derive(Clone, Copy)]
pub(crate) struct Declared {
    pub(crate) map: Id,
    /// Whether it stands where every reader that knows `$id` looks for one.
    pub(crate) is_certain: bool,
}

#[derive(Clone, Eq, Hash, PartialEq)]
struct Anchor {
    /// The schema whose `$id` it is under, or else the file's root.
    resource: Id,
    name: String,
}

impl Scopes {
    pub(crate) fn of(root: Value<'_>, version: Version, file_len: usize) -> Result<Self, String> {
        let mut scan = Scan {
            scopes: Self::default(),
            root: root.id(),
            version,
            unscoped: IdSet::default(),
            budget: file_len.saturating_mul(BASE_GROWTH).saturating_add(BASE_ALLOWANCE),
        };
        let object = context::version(root).map_or(Object::Schema, |_| Object::Root);
        scan.scan(root, Spot { resource: None, context: Context::One(object), is_certain: true })?;
        Ok(scan.scopes)
    }

    /// The map whose `$id` or `$self` the references in `map` start from.
    pub(crate) fn resource(&self, map: Id) -> Option<Id> {
        self.enclosing.get(&map).copied()
    }

    /// The base URI of the references in `map`, unless that is the file's own.
    pub(crate) fn base(&self, map: Id) -> Option<&str> {
        self.bases.get(&self.resource(map)?).map(String::as_str)
    }

    pub(crate) fn declared(&self, uri: &str) -> Option<Declared> {
        self.declared.get(uri).copied()
    }

    pub(crate) fn declarations(&self) -> impl Iterator<Item = (&str, Declared)> {
        self.declared.iter().map(|(uri, &declared)| (uri.as_str(), declared))
    }

    /// The name of each `$dynamicAnchor`, once for each schema resource that has it.
    pub(crate) fn dynamic_anchors(&self) -> impl Iterator<Item = &str> {
        self.dynamic_anchors.iter().map(|anchor| anchor.name.as_str())
    }

    pub(crate) fn anchor(&self, resource: Id, name: &str) -> Option<Id> {
        self.anchors.get(&Anchor { resource, name: name.into() }).copied()
    }
}

struct Scan {
    scopes: Scopes,
    root: Id,
    version: Version,
    /// The maps that may hold a reference, and were met under no base.
    unscoped: IdSet,
    /// The octets that resolved URIs may still take. Each repeats its base.
    budget: usize,
}

/// Where a value stands.
#[derive(Clone, Copy)]
struct Spot {
    resource: Option<Id>,
    context: Context,
    /// Whether the context is known, and no guess.
    is_certain: bool,
}

impl Scan {
    /// It enters an alias each time, which the document's limit on aliases bounds.
    fn scan(&mut self, value: Value<'_>, mut at: Spot) -> Result<(), String> {
        if at.context == Context::Unknown {
            at = Spot { context: Context::One(Object::Schema), is_certain: false, ..at };
        }
        if let Some(id) = self.id_of(value, at) {
            self.declare(value.id(), id, at)?;
            at.resource = Some(value.id());
        }
        if may_hold_reference(value, at.context) {
            self.enclose(value, at)?;
        }
        for (key, member) in value.members() {
            if member.is_collection() {
                self.scan(member, Spot { context: at.context_of(key, member), ..at })?;
            } else if let ("$anchor" | "$dynamicAnchor", Some(name)) = (key, member.as_str())
                && at.context != Context::LITERAL
            {
                let anchor =
                    Anchor { resource: at.resource.unwrap_or(self.root), name: name.into() };
                if key == "$dynamicAnchor" {
                    self.scopes.dynamic_anchors.insert(anchor.clone());
                }
                self.scopes.anchors.insert(anchor, value.id());
            }
        }
        for item in value.items().filter(|item| item.is_collection()) {
            self.scan(item, Spot { context: at.context.item(), ..at })?;
        }
        Ok(())
    }

    fn id_of<'a>(&self, map: Value<'a>, at: Spot) -> Option<&'a str> {
        let key = match at.context {
            Context::One(Object::Root) if self.version >= Version::V3_2 => "$self",
            Context::One(Object::Root) => return None,
            _ if self.version >= Version::V3_1 => "$id",
            _ => return None,
        };
        map.get(key)?.as_str().filter(|text| !uri::Parts::of(text).file.is_empty())
    }

    fn declare(&mut self, map: Id, id: &str, at: Spot) -> Result<(), String> {
        let base = uri::join(self.base_at(at), id);
        self.charge(base.len())?;
        if matches!(at.context, Context::One(Object::Root | Object::Schema)) {
            let declared = Declared { map, is_certain: at.is_certain };
            let known = self.scopes.declared.entry(base.clone()).or_insert(declared);
            if at.is_certain && !known.is_certain {
                *known = declared;
            }
        }
        let earlier = self.scopes.bases.insert(map, base.clone());
        if earlier.is_some_and(|earlier| earlier != base) {
            return Err(SHARED_BY_BASES.into());
        }
        Ok(())
    }

    fn enclose(&mut self, map: Value<'_>, at: Spot) -> Result<(), String> {
        let relative = count_relative(map, at.context);
        for _ in 0..relative {
            self.charge(self.base_at(at).len())?;
        }
        let id = map.id();
        let earlier = self.scopes.resource(id);
        let was_met = earlier.is_some() || self.unscoped.contains(id);
        if was_met && earlier != at.resource && relative > 0 {
            return Err(SHARED_BY_BASES.into());
        }
        match at.resource {
            Some(resource) => _ = self.scopes.enclosing.insert(id, resource),
            None => _ = self.unscoped.insert(id),
        }
        Ok(())
    }

    fn base_at(&self, at: Spot) -> &str {
        at.resource.and_then(|map| self.scopes.bases.get(&map)).map_or("", String::as_str)
    }

    fn charge(&mut self, uri_len: usize) -> Result<(), String> {
        match self.budget.checked_sub(uri_len) {
            Some(left) if uri_len <= reference::MAX_LEN => self.budget = left,
            _ => return Err("its base URIs ($id and $self) pass the limit on their length".into()),
        }
        Ok(())
    }
}

impl Spot {
    fn context_of(self, key: &str, member: Value<'_>) -> Context {
        match self.context.member(key, member) {
            Context::Unknown if key == "examples" => Context::Each(Object::Example),
            context => context,
        }
    }
}

/// Which texts are references depends on what the crawl takes the map for, so this is generous.
fn may_hold_reference(map: Value<'_>, context: Context) -> bool {
    context == Context::One(Object::SecurityRequirement)
        || map.members().any(|(_, member)| matches!(member.kind(), Kind::String | Kind::Number))
}

/// How many of a map's references depend on their base.
fn count_relative(map: Value<'_>, context: Context) -> usize {
    let is_relative = |&(key, member): &(&str, Value<'_>)| {
        let is_reference = context == Context::Each(Object::SchemaName)
            || matches!(key, "$ref" | "$dynamicRef" | "externalValue" | "operationRef");
        is_reference && member.text().is_some_and(|text| !uri::is_absolute(text))
    };
    match context {
        Context::One(Object::SecurityRequirement) => map.members().len(),
        _ => map.members().filter(is_relative).count(),
    }
}

const SHARED_BY_BASES: &str = "a YAML alias puts one relative URI under two bases ($id)";
const BASE_ALLOWANCE: usize = 1 << 20;
const BASE_GROWTH: usize = 8;
