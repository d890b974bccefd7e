//! The JSON of several crates, and the public paths that lead through them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

/// Each crate's JSON, by its name.
pub(super) struct Crates(BTreeMap<String, Value>);

/// An item, with the JSON of its crate, which gives its ids their meaning.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) krate: &'a Value,
    pub(super) json: &'a Value,
}

/// Where an item is defined, which is the same from whichever crate it is seen.
#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Definition {
    pub(super) kind: String,
    pub(super) path: String,
}

/// A path that a user can write.
pub(super) struct Export<'a> {
    pub(super) path: String,
    pub(super) definition: Definition,
    /// Absent for a dependency's item.
    pub(super) item: Option<Item<'a>>,
}

pub(super) struct Exports<'a>(pub(super) Vec<Export<'a>>);

/// The one public path by which each definition is known.
pub(super) type Names = BTreeMap<Definition, String>;

impl Crates {
    pub(super) fn read<'a>(dir: &Path, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut crates = BTreeMap::new();
        for name in names {
            let json = std::fs::read(dir.join(format!("{name}.json"))).context(name.to_owned())?;
            crates.insert(name.to_owned(), serde_json::from_slice(&json)?);
        }
        Ok(Self(crates))
    }

    /// Every item that the crates define.
    pub(super) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let items = self.0.values().flat_map(|krate| {
            let index = krate["index"].as_object().into_iter().flatten();
            index.map(move |(_, json)| Item { krate, json })
        });
        items.filter(|item| item.json["crate_id"] == 0)
    }

    pub(super) fn exports(&self) -> Result<Exports<'_>> {
        let defined = self.items().filter_map(|item| Some((item.definition()?, item))).collect();
        let mut exports = Exports(Vec::new());
        for (name, krate) in &self.0 {
            let root = Item { krate, json: &krate["index"][krate["root"].to_string()] };
            exports.add_module(name, root, &defined)?;
        }
        Ok(exports)
    }
}

impl<'a> Exports<'a> {
    /// Names each definition by one of the `preferred` paths, or else by its nearest one.
    ///
    /// Given the released names, an item that has moved is thus called what it was called then.
    pub(super) fn names(&self, preferred: &[&String]) -> Names {
        let mut exports: Vec<_> = self.0.iter().collect();
        exports.sort_by_cached_key(|Export { path, definition, .. }| {
            let is_foreign = path.split("::").next() != definition.path.split("::").next();
            (!preferred.contains(&path), is_foreign, path.len(), path)
        });
        let mut names = Names::new();
        for export in exports.into_iter().filter(|export| export.item.is_some()) {
            names.entry(export.definition.clone()).or_insert_with(|| export.path.clone());
        }
        names
    }

    fn add_module(
        &mut self,
        prefix: &str,
        module: Item<'a>,
        defined: &BTreeMap<Definition, Item<'a>>,
    ) -> Result<()> {
        for child in module.children(&module.inner()["items"]) {
            let is_use = child.kind() == "use";
            let named = if is_use { child.inner() } else { child.json };
            let path = format!("{prefix}::{}", text(&named["name"]));
            let definition = Definition::of(child.krate, &named["id"]);
            let item = definition.as_ref().and_then(|found| defined.get(found)).copied();

            if named["is_glob"] == true {
                // A private module has no definition that another crate could see.
                let source = item.or(child.local(&named["id"]));
                let source = source.filter(|source| source.kind() == "module");
                let source = source.with_context(|| format!("cannot follow {path}::*"))?;
                self.add_module(prefix, source, defined)?;
                continue;
            }
            let definition = definition.with_context(|| format!("cannot tell what {path} is"))?;
            if let Some(module) = item.filter(|item| item.kind() == "module") {
                self.add_module(&path, module, defined)?;
            }
            self.0.push(Export { path, definition, item });
        }
        Ok(())
    }
}

impl Definition {
    pub(super) fn of(krate: &Value, id: &Value) -> Option<Self> {
        let summary = krate["paths"].get(id.to_string())?;
        let path: Vec<_> = list(&summary["path"]).iter().map(text).collect();
        Some(Self { kind: text(&summary["kind"]).to_owned(), path: path.join("::") })
    }
}

impl<'a> Item<'a> {
    pub(super) fn name(self) -> &'a str {
        text(&self.json["name"])
    }

    /// Such as `struct` or `function`.
    pub(super) fn kind(self) -> &'a str {
        tagged(&self.json["inner"]).0
    }

    /// What is particular to its kind.
    pub(super) fn inner(self) -> &'a Value {
        tagged(&self.json["inner"]).1
    }

    pub(super) fn is_exhaustive(self) -> bool {
        !list(&self.json["attrs"]).contains(&"non_exhaustive".into())
    }

    /// The visible items among `ids`.
    pub(super) fn children(self, ids: &'a Value) -> impl Iterator<Item = Self> {
        list(ids).iter().filter_map(move |id| self.local(id))
    }

    /// The item of the same crate with this id.
    pub(super) fn local(self, id: &Value) -> Option<Self> {
        Some(Self { json: self.krate["index"].get(id.to_string())?, ..self })
    }

    fn definition(self) -> Option<Definition> {
        Definition::of(self.krate, &self.json["id"])
    }
}

/// The variant and the content of one of rustdoc's enums.
pub(super) fn tagged(value: &Value) -> (&str, &Value) {
    match value.as_object().and_then(|members| members.iter().next()) {
        Some((tag, content)) => (tag, content),
        None => (text(value), &Value::Null),
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
