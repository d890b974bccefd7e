//! What `$id` and `$anchor` do to the references in one file (JSON Schema 2020-12 §8.2).

use std::collections::HashMap;

use npamp_value::{Id, IdSet, Value};

#[derive(Default)]
pub(crate) struct Scopes {
    /// For each map under an `$id`, the scope that it is in.
    enclosing: HashMap<Id, Scope>,
    /// By the schema whose `$id` they are under, or else the file's root.
    anchors: HashMap<(Id, String), Id>,
}

#[derive(Clone, Copy)]
pub(crate) struct Scope {
    /// The nearest map with an `$id`. A fragment starts from there.
    pub(crate) resource: Id,
    /// The text of an `$id` that makes relative references start from another folder or host.
    pub(crate) moved_by: Option<Id>,
}

impl Scopes {
    pub(crate) fn of(root: Value<'_>) -> Self {
        let mut scopes = Self::default();
        scopes.scan(root, root.id(), None, &mut IdSet::default());
        scopes
    }

    pub(crate) fn enclosing(&self, map: Id) -> Option<Scope> {
        self.enclosing.get(&map).copied()
    }

    pub(crate) fn anchor(&self, resource: Id, name: &str) -> Option<Id> {
        self.anchors.get(&(resource, name.to_owned())).copied()
    }

    fn scan(&mut self, value: Value<'_>, root: Id, scope: Option<Scope>, seen: &mut IdSet) {
        if !value.is_collection() || !seen.insert(value.id()) {
            return;
        }
        let scope = Scope::opened_by(value, scope).or(scope);
        if let Some(scope) = scope {
            self.enclosing.insert(value.id(), scope);
        }
        for (key, member) in value.members() {
            if let ("$anchor" | "$dynamicAnchor", Some(name)) = (key, member.as_str()) {
                let resource = scope.map_or(root, |scope| scope.resource);
                self.anchors.insert((resource, name.to_owned()), value.id());
            }
            self.scan(member, root, scope, seen);
        }
        for item in value.items() {
            self.scan(item, root, scope, seen);
        }
    }
}

impl Scope {
    fn opened_by(map: Value<'_>, outer: Option<Self>) -> Option<Self> {
        // OpenAPI 3.2's `$self` is the same for a whole document.
        let id = map.get("$id").or_else(|| map.get("$self"))?;
        let text = id.as_str().filter(|text| !text.starts_with('#'))?;
        let moved_by = match text.trim_start_matches("./").contains(['/', ':']) {
            true => Some(id.id()),
            false => outer.and_then(|outer| outer.moved_by),
        };
        Some(Self { resource: map.id(), moved_by })
    }
}
