//! What a program can rely on in a public API, and whether a later API keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use super::crates::{Crates, Exports, Item, Names, list, tagged, text};
use super::render::Renderer;

/// By subject, such as `function npamp_store::read_file`.
#[derive(Default)]
pub(super) struct Promises(BTreeMap<String, Promise>);

#[derive(PartialEq)]
enum Promise {
    /// Stays as it is.
    Exactly(String),
    /// A function that is only ever called, so that a parameter may come to accept more.
    Callable(Signature),
    /// What an implementation of a trait must define, which may shrink.
    Requires(BTreeSet<String>),
}

#[derive(PartialEq)]
struct Signature {
    head: String,
    inputs: Vec<String>,
    output: String,
}

impl Promises {
    pub(super) fn of(crates: &Crates, exports: &Exports, names: &Names) -> Self {
        let mut promises = Self::default();
        for export in &exports.0 {
            let name = names.get(&export.definition).unwrap_or(&export.definition.path);
            let kind = &export.definition.kind;
            // A module is only a way to its items, which have promises of their own.
            let identity = if kind == "module" && export.item.is_some() { "" } else { name };
            promises.exactly(format!("{kind} {}", export.path), identity.to_owned());
            if let Some(item) = export.item.filter(|_| *name == export.path) {
                promises.add_item(
                    name,
                    item,
                    Renderer { krate: item.krate, names, own_type: "Self" },
                );
            }
        }
        for item in crates.items().filter(|item| item.kind() == "impl") {
            promises.add_impl(item, Renderer { krate: item.krate, names, own_type: "Self" });
        }
        promises
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn broken_by(&self, today: &Self) -> Vec<String> {
        let mut faults = Vec::new();
        for (subject, old) in &self.0 {
            match today.0.get(subject) {
                None => faults.push(format!("{subject} is gone")),
                Some(new) if today.keeps(old, new) => {}
                Some(new) => faults.push(format!("{subject} changed\n  was {old}\n  now {new}")),
            }
        }
        faults
    }

    fn keeps(&self, old: &Promise, new: &Promise) -> bool {
        match (old, new) {
            (Promise::Requires(old), Promise::Requires(new)) => new.is_subset(old),
            (Promise::Callable(old), Promise::Callable(new)) => {
                old.head == new.head
                    && old.output == new.output
                    && old.inputs.len() == new.inputs.len()
                    && old.inputs.iter().zip(&new.inputs).all(|(old, new)| self.accepts(new, old))
            }
            _ => old == new,
        }
    }

    /// Only a conversion that our crates define is known here.
    fn accepts(&self, parameter: &str, argument: &str) -> bool {
        let into = parameter.strip_prefix("impl core::convert::Into<");
        let Some(target) = into.and_then(|rest| rest.strip_suffix('>')) else {
            return parameter == argument;
        };
        let conversion = format!("impl core::convert::From<{argument}> for {target}");
        parameter == argument || target == argument || self.0.contains_key(&conversion)
    }

    fn exactly(&mut self, subject: String, value: String) {
        self.0.insert(subject, Promise::Exactly(value));
    }

    fn add_item(&mut self, name: &str, item: Item, types: Renderer) {
        let inner = item.inner();
        if item.kind() == "function" {
            return self.add_function(name, item, "", types);
        }
        if item.kind() == "module" {
            return;
        }
        self.exactly(format!("the declaration of {name}"), declaration(item, types));
        match item.kind() {
            "struct" => self.add_fields(name, item, Renderer { own_type: name, ..types }),
            "enum" => self.add_variants(name, item, Renderer { own_type: name, ..types }),
            "trait" => self.add_trait_items(name, item, types),
            _ => {}
        }
        if inner["is_dyn_compatible"] == true {
            self.exactly(format!("dyn {name}"), String::new());
        }
    }

    fn add_function(&mut self, name: &str, item: Item, outer_generics: &str, types: Renderer) {
        let signature = Signature::of(item, outer_generics, types);
        self.0.insert(format!("fn {name}"), Promise::Callable(signature));
        if item.inner()["header"]["is_const"] == true {
            self.exactly(format!("the `const` of {name}"), String::new());
        }
    }

    /// Of a struct or a variant.
    fn add_fields(&mut self, name: &str, item: Item, types: Renderer) {
        let (shape, content) = tagged(&item.inner()["kind"]);
        let ids = content.get("fields").unwrap_or(content);
        let mut fields = BTreeSet::new();
        for field in item.children(ids) {
            self.exactly(format!("field {name}::{}", field.name()), types.render(field.inner()));
            fields.insert(field.name());
        }
        let hides_fields = content["has_stripped_fields"] == true || fields.len() < list(ids).len();
        if item.is_exhaustive() && !hides_fields {
            self.exactly(
                format!("the exhaustive list of fields of {name}"),
                format!("{shape} {fields:?}"),
            );
        }
    }

    fn add_variants(&mut self, name: &str, item: Item, types: Renderer) {
        let mut variants = BTreeSet::new();
        for variant in item.children(&item.inner()["variants"]) {
            let path = format!("{name}::{}", variant.name());
            let discriminant = text(&variant.inner()["discriminant"]["value"]);
            self.exactly(format!("variant {path}"), discriminant.to_owned());
            self.add_fields(&path, variant, types);
            variants.insert(variant.name());
        }
        if item.is_exhaustive() && item.inner()["has_stripped_variants"] != true {
            self.exactly(
                format!("the exhaustive list of variants of {name}"),
                format!("{variants:?}"),
            );
        }
    }

    fn add_trait_items(&mut self, name: &str, item: Item, types: Renderer) {
        let mut required = BTreeSet::new();
        for member in item.children(&item.inner()["items"]) {
            self.exactly(format!("{name}::{}", member.name()), declaration(member, types));
            let has_default = match member.kind() {
                "function" => member.inner()["has_body"] == true,
                "assoc_const" => !member.inner()["value"].is_null(),
                _ => !member.inner()["type"].is_null(),
            };
            if !has_default {
                required.insert(member.name().to_owned());
            }
        }
        self.0.insert(format!("what {name} requires"), Promise::Requires(required));
    }

    fn add_impl(&mut self, item: Item, types: Renderer) {
        let inner = item.inner();
        // A blanket implementation is listed where it is written, and again for each type.
        if inner["is_negative"] == true || !inner["blanket_impl"].is_null() {
            return;
        }
        let own_type = &types.render(&inner["for"]);
        let types = Renderer { own_type, ..types };
        let generics = types.generics(&inner["generics"]);
        let members = item.children(&inner["items"]);

        if inner["trait"].is_null() {
            for member in members {
                let name = format!("{own_type}::{}", member.name());
                match member.kind() {
                    "function" => self.add_function(&name, member, &generics, types),
                    _ => self.exactly(name, declaration(member, types)),
                }
            }
            return;
        }
        let implemented = types.path(&inner["trait"]);
        if UNSTABLE_TRAITS.contains(&&implemented[..]) {
            return;
        }
        // This one only lets a constant be a pattern.
        let own_item = item.local(&inner["for"]["resolved_path"]["id"]);
        if implemented == "core::marker::StructuralPartialEq" && !own_item.is_none_or(has_constants)
        {
            return;
        }
        let associated: BTreeSet<_> = members
            .filter(|member| member.kind() == "assoc_type")
            .map(|member| format!("{} = {}", member.name(), declaration(member, types)))
            .collect();
        self.exactly(
            format!("impl {implemented} for {own_type}"),
            format!("{generics}{associated:?}"),
        );
    }
}

/// Whether a user can have a constant of this type: by writing one out, or from the type itself.
fn has_constants(item: Item) -> bool {
    if item.inner()["kind"]["plain"]["has_stripped_fields"] != true {
        return true;
    }
    let impls = item.children(&item.inner()["impls"]);
    let inherent = impls.filter(|block| block.inner()["trait"].is_null());
    let mut members = inherent.flat_map(|block| block.children(&block.inner()["items"]));
    members.any(|member| {
        let is_constant = member.inner()["type"]["generic"] == "Self"
            || member.inner()["type"]["resolved_path"]["id"] == item.json["id"];
        is_constant || member.inner()["header"]["is_const"] == true
    })
}

/// An item's signature, or else whichever it has of generics, bounds and a type.
fn declaration(item: Item, types: Renderer) -> String {
    if item.kind() == "function" {
        return Signature::of(item, "", types).to_string();
    }
    let inner = item.inner();
    let own_type = match &inner["type"] {
        Value::Null => String::new(),
        found => types.render(found),
    };
    [types.generics(&inner["generics"]), types.bounds(&inner["bounds"]), own_type].concat()
}

impl Signature {
    fn of(function: Item, outer_generics: &str, types: Renderer) -> Self {
        let inner = function.inner();
        let is_async = if inner["header"]["is_async"] == true { "async " } else { "" };
        let is_method = inner["sig"]["inputs"][0][0] == "self";
        let kind = if is_method { "method" } else { "fn" };
        Self {
            head: format!("{outer_generics}{is_async}{kind}{}", types.generics(&inner["generics"])),
            inputs: types.inputs(&inner["sig"]),
            output: types.render(&inner["sig"]["output"]),
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}) -> {}", self.head, self.inputs.join(", "), self.output)
    }
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(text) => f.write_str(text),
            Self::Callable(signature) => signature.fmt(f),
            Self::Requires(items) => write!(f, "{items:?}"),
        }
    }
}

/// No program on a stable compiler can name these.
const UNSTABLE_TRAITS: [&str; 3] =
    ["core::marker::Freeze", "core::marker::UnsafeUnpin", "core::clone::TrivialClone"];
