//! The names that schemas give themselves with `$id`, `$self` and `$anchor` (JSON Schema 2020-12
//! §8.2). Readers differ on which of several claimants of a name counts, so all are kept.

use std::collections::HashMap;
use std::rc::Rc;

use npamp_value::{Id, IdSet, Value, pointer, uri};

use crate::budget::{Budget, Result};

/// Those of one file, or of one schema that stands alone in it.
pub(crate) struct Scopes {
    pub(crate) root: Place,
    /// For each map under an `$id`, the nearest.
    enclosing: HashMap<Id, Rc<Resource>>,
    /// By their URIs.
    declared: HashMap<String, Vec<Place>>,
    /// By the resource that they are in, and their name.
    anchors: HashMap<(Id, String), Vec<Place>>,
}

/// A map with an `$id`.
pub(crate) struct Resource {
    pub(crate) place: Place,
    /// Absolute, or relative to the file.
    pub(crate) base: String,
}

/// A value, and where it is in its file.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct Place {
    pub(crate) id: Id,
    pub(crate) pointer: Rc<str>,
    /// Whether a list is on the way, so that the pointer may name another item in another version.
    pub(crate) is_in_list: bool,
}

impl Scopes {
    pub(crate) fn of(value: Value<'_>, root: Place, budget: &Budget) -> Result<Self> {
        let scopes = Self {
            root,
            enclosing: HashMap::new(),
            declared: HashMap::new(),
            anchors: HashMap::new(),
        };
        let mut scan = Scan { scopes, way: Vec::new(), seen: IdSet::default(), budget };
        scan.scan(value, None)?;
        Ok(scan.scopes)
    }

    pub(crate) fn resource(&self, map: Id) -> Option<&Resource> {
        self.enclosing.get(&map).map(Rc::as_ref)
    }

    pub(crate) fn declared(&self, uri: &str) -> &[Place] {
        self.declared.get(uri).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn declarations(&self) -> impl Iterator<Item = (&String, &Vec<Place>)> {
        self.declared.iter()
    }

    pub(crate) fn anchored(&self, resource: Id, name: &str) -> &[Place] {
        self.anchors.get(&(resource, name.into())).map_or(&[], Vec::as_slice)
    }
}

struct Scan<'a> {
    scopes: Scopes,
    /// From the root to the value at hand.
    way: Vec<Step<'a>>,
    seen: IdSet,
    budget: &'a Budget,
}

enum Step<'a> {
    Member(&'a str),
    Item(usize),
}

impl<'a> Scan<'a> {
    fn scan(&mut self, value: Value<'a>, outer: Option<&Rc<Resource>>) -> Result {
        if !value.is_collection() || !self.seen.insert(value.id()) {
            return Ok(());
        }
        let own = self.declare(value, outer)?;
        let resource = own.as_ref().or(outer);
        if let Some(resource) = resource
            && value.members().len() > 0
        {
            self.budget.visit(0)?;
            self.scopes.enclosing.insert(value.id(), resource.clone());
        }
        for (key, member) in value.members() {
            if let Some(name) = anchor_name(key, member) {
                let scope = resource.map_or(self.scopes.root.id, |resource| resource.place.id);
                self.anchor(value, scope, name)?;
            }
            self.descend(Step::Member(key), member, resource)?;
        }
        let mut items = value.items().enumerate();
        items.try_for_each(|(index, item)| self.descend(Step::Item(index), item, resource))
    }

    fn descend(
        &mut self,
        step: Step<'a>,
        value: Value<'a>,
        resource: Option<&Rc<Resource>>,
    ) -> Result {
        self.way.push(step);
        self.scan(value, resource)?;
        self.way.pop();
        Ok(())
    }

    fn declare(
        &mut self,
        map: Value<'_>,
        outer: Option<&Rc<Resource>>,
    ) -> Result<Option<Rc<Resource>>> {
        let own_uri = map.get("$self").filter(|_| self.way.is_empty());
        let id = own_uri.or_else(|| map.get("$id")).and_then(Value::as_str);
        let Some(id) = id.filter(|id| !id.is_empty() && !id.starts_with('#')) else {
            return Ok(None);
        };
        let base = uri::join(outer.map_or("", |outer| &outer.base), id);
        self.budget.spend(base.len())?;
        let place = self.place(map)?;
        self.scopes.declared.entry(base.clone()).or_default().push(place.clone());
        Ok(Some(Rc::new(Resource { place, base })))
    }

    fn anchor(&mut self, map: Value<'_>, scope: Id, name: &str) -> Result {
        self.budget.spend(name.len())?;
        let place = self.place(map)?;
        self.scopes.anchors.entry((scope, name.into())).or_default().push(place);
        Ok(())
    }

    fn place(&self, value: Value<'_>) -> Result<Place> {
        let mut text = self.scopes.root.pointer.to_string();
        let mut is_in_list = self.scopes.root.is_in_list;
        for step in &self.way {
            match step {
                Step::Member(key) => pointer::push(&mut text, key),
                Step::Item(index) => {
                    pointer::push(&mut text, &index.to_string());
                    is_in_list = true;
                }
            }
        }
        self.budget.keep(text.len())?;
        Ok(Place { id: value.id(), pointer: text.into(), is_in_list })
    }
}

/// Up to draft 7, an anchor is an `$id` with only a fragment.
fn anchor_name<'a>(key: &str, member: Value<'a>) -> Option<&'a str> {
    match key {
        "$anchor" | "$dynamicAnchor" => member.as_str(),
        "$id" => member.as_str()?.strip_prefix('#'),
        _ => None,
    }
}
